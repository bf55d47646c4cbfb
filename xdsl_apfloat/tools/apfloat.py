"""The `apfloat` command. Each subcommand is a module with a docstring, `add_arguments` and `execute`."""

import argparse
from collections.abc import Sequence

from xdsl_apfloat.tools import build, explain, formats, run, sweep, tune
from xdsl_apfloat.tools.command import Command

_SUBCOMMANDS = {
    "run": run,
    "explain": explain,
    "sweep": sweep,
    "tune": tune,
    "build": build,
    "formats": formats,
}


def main(arguments: Sequence[str] | None = None) -> int:
    return Command("apfloat", arguments).run(_dispatch)


class _ShowVersion(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print(f"apfloat {version('xdsl-apfloat')}")
        parser.exit()


def _dispatch(command: Command) -> None:
    parser = argparse.ArgumentParser(
        command.name, description="Runs numeric code in any floating-point format."
    )
    parser.add_argument("--version", action=_ShowVersion, nargs=0, help="show the version and exit")
    command.take_over_errors(parser)
    listing, parsers = parser.add_subparsers(metavar="COMMAND", required=True), {}
    for name, module in _SUBCOMMANDS.items():
        parsers[name] = listing.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.add_arguments(parsers[name])
        command.take_over_errors(parsers[name])
    name, *rest = command.arguments or [""]
    if name not in _SUBCOMMANDS:
        parser.parse_args(command.arguments)
        parser.error("the command must come first")
    # Straight to the subcommand's parser, since only that can take options among its positional arguments.
    _SUBCOMMANDS[name].execute(parsers[name].parse_intermixed_args(rest), command)
