"""Prints the tables of docs/benchmarks.md. Name groups to run only those: `run.py mlir`."""

import argparse
import importlib

import timing

GROUPS = ["mlir", "python", "elementary", "explain"]

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", help=f"some of {', '.join(GROUPS)}")
    groups = parser.parse_args().groups or GROUPS
    if not set(groups) <= set(GROUPS):
        parser.error(f"the groups are {', '.join(GROUPS)}")
    timing.pin_to_one_core()
    print(f"One core of: {timing.processor()}")
    for group in groups:
        importlib.import_module(group).main()
