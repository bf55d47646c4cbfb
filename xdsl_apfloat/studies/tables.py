"""What the reports of the studies share."""

import html
import math
from collections.abc import Sequence


def as_text(rows: Sequence[Sequence[str]], alignments: str) -> str:
    """The first row has the headings. Each column is aligned by `<` or `>`."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = (
        "  ".join(f"{cell:{side}{width}}" for cell, side, width in zip(row, alignments, widths, strict=True))
        for row in rows
    )
    return "\n".join(line.rstrip() for line in lines)


def as_html(caption: str, rows: Sequence[Sequence[str]], alignments: str) -> str:
    def line(row: Sequence[str], tag: str) -> str:
        sides = ("left" if side == "<" else "right" for side in alignments)
        cells = (
            f'<{tag} style="text-align: {side}">{html.escape(cell)}</{tag}>'
            for cell, side in zip(row, sides, strict=True)
        )
        return f"<tr>{''.join(cells)}</tr>"

    body = "".join(line(row, "td") for row in rows[1:])
    table = f"<table><thead>{line(rows[0], 'th')}</thead><tbody>{body}</tbody></table>"
    return f"<p>{html.escape(caption)}</p>{table}"


def for_json(error: float | None) -> float | str | None:
    """Strict JSON has no infinity."""
    return "inf" if error == math.inf else error
