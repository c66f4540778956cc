"""Times one turn of one contender."""

import statistics
import time
from collections.abc import Callable


def median_ms(call: Callable[[], object], turn_ms: float) -> float:
    """Calls until the turn is over, and at least once. Freeing a result is part of the call."""
    times: list[float] = []
    end = time.perf_counter() + turn_ms / 1e3
    while not times or time.perf_counter() < end:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    wait_until_idle()
    return 1e3 * statistics.median(times)


def wait_until_idle() -> None:
    """A thread pool spins for up to 200 ms after its work, which would slow whoever is next."""
    step = 0.01
    for _ in range(40):
        before = time.process_time()
        time.sleep(step)
        if time.process_time() - before < step / 4:
            return
