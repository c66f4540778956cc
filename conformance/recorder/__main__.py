"""The command line."""

import argparse
import difflib
import sys
from pathlib import Path

from . import peers
from .cases import PROJECT_CASES, Case, find_files, read_cases, write_cases
from .compare import Verdict, compare
from .generators import OPERATORS
from .record import fill_in, record
from .worker import Worker


def operator(name: str) -> str:
    if name not in OPERATORS:
        nearest = difflib.get_close_matches(name, OPERATORS, n=1, cutoff=0)[0]
        raise argparse.ArgumentTypeError(f"{name} is not an operator; did you mean {nearest}?")
    return name


def natural(text: str) -> int:
    if int(text) < 0:
        raise argparse.ArgumentTypeError("must not be negative")
    return int(text)


def parse_arguments() -> argparse.Namespace:
    common = argparse.ArgumentParser(add_help=False)
    common.add_argument("--op", action="append", type=operator, help="only this one; may repeat")
    common.add_argument("--timeout", type=float, default=60, help="seconds for a call (60)")

    parser = argparse.ArgumentParser(prog="scripts/record")
    parser.add_argument("peer", choices=peers.NAMES)
    commands = parser.add_subparsers(dest="command", required=True)

    command = commands.add_parser("record", parents=[common], help="make cases with the peer")
    command.add_argument("paths", nargs="*", type=Path, help="fill in these, and draw no inputs")
    command.add_argument("--output", type=Path, required=True, help="the folder to write to")
    command.add_argument("--count", type=natural, default=5, help="cases for each operator (5)")
    command.add_argument("--seed", type=natural, default=0, help="of the random inputs (0)")

    command = commands.add_parser("compare", parents=[common], help="run cases on the peer")
    command.add_argument("paths", nargs="*", type=Path, help="files or folders (the project's)")
    return parser.parse_args()


def selected_files(paths: list[Path], ops: list[str] | None) -> dict[Path, list[Case]]:
    files = {path: read_cases(path) for path in find_files(paths)}
    files = {
        p: cases for p, cases in files.items() if cases and (not ops or cases[0].call.op in ops)
    }
    if not files:
        raise ValueError("there are no such cases")
    return files


def start_worker(args: argparse.Namespace) -> Worker:
    return Worker(f"{peers.__name__}.{args.peer}", args.timeout)


# Each command returns whether it succeeded.


def compare_files(args: argparse.Namespace) -> bool:
    files = selected_files(args.paths or [PROJECT_CASES], args.op)
    with start_worker(args) as worker:
        counts = compare(args.peer, worker, (case for cases in files.values() for case in cases))
    return set(counts) <= {Verdict.AGREES, Verdict.LACKS}


def fill_in_files(args: argparse.Namespace) -> bool:
    files = selected_files(args.paths, args.op)
    if len({path.name for path in files}) < len(files):
        raise ValueError("two files have one name, and would be written to one place")
    complete = True
    with start_worker(args) as worker:
        for path, cases in files.items():
            filled = [fill_in(args.peer, worker, case) for case in cases]
            write_cases(args.output / path.name, cases[0].call.op, filled)
            complete &= not any(case.awaits_recording for case in filled)
    return complete


def record_new(args: argparse.Namespace) -> bool:
    if args.output.resolve() == PROJECT_CASES.resolve():
        raise ValueError("that would replace the project's own cases; choose another folder")
    complete = True
    with start_worker(args) as worker:
        for op in args.op or OPERATORS:
            if cases := record(args.peer, worker, op, args.count, args.seed):
                write_cases(args.output / f"{op}.json", op, cases)
            complete &= len(cases) == args.count
    # No peer has every operator, so a shortfall is a failure only in those asked for by name.
    return complete or not args.op


def main() -> None:
    args = parse_arguments()
    command = compare_files
    if args.command == "record":
        command = fill_in_files if args.paths else record_new
    try:
        sys.exit(0 if command(args) else 1)
    except (OSError, ValueError) as error:
        sys.exit(f"record: {error}")


if __name__ == "__main__":
    main()
