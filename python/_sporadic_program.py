"""The command `sporadic`. It stands outside the package, whose import would slow each start."""

import os
import signal
import sys
from pathlib import Path


def main() -> None:
    # Python ignores these signals, and the program would inherit that.
    for number in signal.SIGPIPE, signal.SIGXFSZ:
        signal.signal(number, signal.SIG_DFL)
    os.execv(Path(__file__).with_name("sporadic") / "bin" / "sporadic", sys.argv)
