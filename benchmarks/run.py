"""Prints the tables of docs/benchmarks.md. Name groups to run only those: `run.py peers`."""

import argparse
import importlib
import io
import os
import re
import sys
from contextlib import redirect_stdout
from pathlib import Path

import timing

GROUPS = ["peers", "loops", "mlir", "lists", "elementary", "explain", "studies"]
SLOW_GROUPS = ["waiting"]
"""These take many minutes, and run only when they are named."""
PAGE = Path(__file__).parents[1] / "docs" / "benchmarks.md"
TABLE = re.compile(r"^(\|[^|]*\|).*\n(?:\|.*\n)+", re.MULTILINE)
"""Its first cell names it."""


class Transcript(io.StringIO):
    """Keeps what is printed, and shows it too."""

    def write(self, text: str) -> int:
        print(text, end="", file=sys.__stdout__, flush=True)
        return super().write(text)


def record(output: str) -> None:
    tables, page = {found[1]: found[0] for found in TABLE.finditer(output)}, PAGE.read_text("utf-8")
    PAGE.write_text(TABLE.sub(lambda found: tables.pop(found[1], found[0]), page), "utf-8")
    for name in tables:
        print(f"{PAGE.name} has no table that starts with {name}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", help=f"some of {', '.join(GROUPS + SLOW_GROUPS)}")
    parser.add_argument("--record", action="store_true", help=f"also replace the tables in {PAGE.name}")
    arguments = parser.parse_args()
    if not set(arguments.groups) <= {*GROUPS, *SLOW_GROUPS}:
        parser.error(f"the groups are {', '.join(GROUPS + SLOW_GROUPS)}")
    # Otherwise a second run would time the cache, where it means to time the compiler.
    os.environ["APFLOAT_CACHE"] = "off"
    timing.pin_to_one_core()
    print(f"One core of: {timing.processor()}", flush=True)
    for group in arguments.groups or GROUPS:
        with redirect_stdout(Transcript()) as output:
            importlib.import_module(group).main()
        if arguments.record:
            record(output.getvalue())


if __name__ == "__main__":
    main()
