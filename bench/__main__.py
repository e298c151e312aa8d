"""Prints the tables of the benchmarks named on the command line."""

import sys
from importlib import import_module

from bench.harness import markdown

for name in sys.argv[1:]:
    for table in import_module(f"bench.{name}").run():
        print(markdown(table), flush=True)
