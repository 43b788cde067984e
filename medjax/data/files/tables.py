"""Named columns of cells, whatever format they came from."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from medjax.data.dataset import Column

_UNNAMED = re.compile(r"column \d+")


class Table(NamedTuple):
    names: list[str]
    columns: list[list[Any]]
    lines: Sequence[int]  # where each row starts in the file
    rows: Sequence[int]  # each row's number under the header, counting the empty ones
    source: tuple[str, ...] = ()
    separator: str | None = None  # in delimited text, where a cell can spill into the next
    hidden: frozenset[int] = frozenset()  # a sheet's columns, which are read only by name
    typed: Sequence[Column] = ()  # the first columns again, if the format has types

    @property
    def has_header(self) -> bool:
        return not all(map(self.is_unnamed, range(len(self.names))))

    def as_saved(self) -> list[Column]:
        rest = list(map(Column, self.names, self.columns, strict=True))[len(self.typed) :]
        return [*self.typed, *rest]

    def is_unnamed(self, column: int) -> bool:
        return bool(_UNNAMED.fullmatch(self.names[column]))


def unnamed(column: int) -> str:
    """What stands for the name of a column that has none."""
    return f"column {column + 1}"
