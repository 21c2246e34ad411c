"""Timing, and printing of results."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

WERWATCH = str(Path(sys.executable).with_name("werwatch"))

# A child's peak memory starts at its parent's, so each command is started from a small process of its own.
_LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""


class Timing(NamedTuple):
    seconds: float
    megabytes: float
    output: str


def process(command: Sequence[str | Path], repeats: int = 3) -> Timing:
    """A whole process: the fastest of a few runs, or one run if it takes over ten seconds."""
    timings: list[Timing] = []
    while len(timings) < repeats and (not timings or timings[0].seconds < 10):
        printed = subprocess.check_output([sys.executable, "-c", _LAUNCHER, *command], text=True)
        output, _, usage = printed.rstrip().rpartition("\n")
        seconds, megabytes = map(float, usage.split())
        timings.append(Timing(seconds, megabytes, output))
    return min(timings)


def call(function: Callable[[], object], repeats: int = 3) -> float:
    """Seconds for the fastest of a few calls."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        function()
        seconds.append(time.perf_counter() - start)
    return min(seconds)


def corpora() -> Path:
    if not (folder := os.environ.get("WERWATCH_CORPORA")):
        sys.exit("this benchmark needs real outputs: set WERWATCH_CORPORA (see docs/contributing.md)")
    return Path(folder)


def header(*cells: str) -> None:
    row(*cells)
    row(*["---"] * len(cells))


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)
