"""Runs the benchmarks named on the command line, prints their tables and saves them."""

import sys
from importlib import import_module

import msgspec

from bench.harness import RESULTS, markdown

RESULTS.mkdir(exist_ok=True)
for name in sys.argv[1:]:
    tables = []
    for table in import_module(f"bench.{name}").run():
        print(markdown(table), flush=True)
        tables.append(table)
    (RESULTS / f"{name}.json").write_bytes(msgspec.json.encode(tables, enc_hook=float))
