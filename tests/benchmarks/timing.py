"""Time several contestants side by side."""

import os
import platform
import time

import numpy as np

from minimemnet.support.console import table


def machine():
    return (
        f"{os.cpu_count()} cores ({platform.machine()}), "
        f"Python {platform.python_version()}, NumPy {np.__version__}"
    )


def race(contestants, rounds, first_round=0):
    """`contestants` maps a name to a function that, for a round's number, gives calls to time.

    They take turns, so all meet the same machine. Round 0 warms up and is not counted.
    """
    seconds = {name: [] for name in contestants}
    for number in range(first_round, rounds + 1):
        for name, calls in contestants.items():
            time.sleep(0.03)  # the last library's idle threads spin for a while
            for call in calls(number):
                started = time.perf_counter()
                call()
                if number:
                    seconds[name].append(time.perf_counter() - started)
    return seconds


def report(title, seconds, unit="ms"):
    """Median and quartiles, and each median over the first contestant's."""
    scale = {"ms": 1000, "s": 1}[unit]
    first = np.median(next(iter(seconds.values())))
    rows = [[title, f"median {unit}", "quartiles", "ratio"]]
    for name, times in seconds.items():
        low, median, high = np.percentile(times, [25, 50, 75]) * scale
        ratio = median / scale / first
        rows.append([f"  {name}", f"{median:.2f}", f"{low:.2f} to {high:.2f}", f"{ratio:.2f}"])
    print(table(rows), flush=True)


def same_losses(losses, tolerance=1e-3):
    """Refuse to time contestants that do not compute the same thing."""
    first = next(iter(losses.values()))
    if not all(np.allclose(other, first, rtol=tolerance) for other in losses.values()):
        raise SystemExit(f"the losses differ, so nothing was timed: {losses}")
