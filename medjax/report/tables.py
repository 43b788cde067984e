"""Rows of cells as text. The first row is the header."""

from collections.abc import Iterable, Sequence


def aligned(rows: Iterable[Sequence[object]], sides: str) -> str:
    """For a terminal. `sides` has < or > for each column, and its last stands for any more."""
    cells = [list(map(str, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    forms = [
        f"{side}{width}"
        for side, width in zip(sides.ljust(len(widths), sides[-1]), widths, strict=False)
    ]
    return "\n".join("  ".join(map(format, row, forms, strict=True)).rstrip() for row in cells)


def markdown(rows: Sequence[Sequence[str]]) -> str:
    ruled = [rows[0], ["---"] * len(rows[0]), *rows[1:]]
    return "\n".join(f"| {' | '.join(cell.replace('|', r'\|') for cell in row)} |" for row in ruled)
