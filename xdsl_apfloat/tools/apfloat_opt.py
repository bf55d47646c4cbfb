"""The `apfloat-opt` command."""

from collections.abc import Sequence

from xdsl_apfloat.tools.command import Command


def main(arguments: Sequence[str] | None = None) -> int:
    return Command("apfloat-opt", arguments).run(_optimize)


def _optimize(command: Command) -> None:
    # Imported here so that Ctrl-C is quiet while xDSL loads, too.
    from xdsl_apfloat.tools.optimizer import Optimizer

    Optimizer(command).run()
