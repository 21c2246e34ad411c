"""`python -m benchmarks [NAME ...]` prints each benchmark's table."""

import sys

from benchmarks import scoring

BENCHMARKS = {"scoring": scoring.main}

for name in sys.argv[1:] or BENCHMARKS:
    print(f"\n## {name}\n", flush=True)
    BENCHMARKS[name]()
