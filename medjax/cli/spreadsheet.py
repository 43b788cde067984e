"""Write CSV that a spreadsheet will show as text, and never run."""

import csv
import io
import re
from collections.abc import Iterable, Mapping
from typing import TextIO

_FORMULA = re.compile(r"\s*[=@]|[\t\r]|\s*[+-](?!\d+(\.\d+)?\Z)")


def write(file: TextIO, columns: Mapping[str, Iterable[object]]) -> None:
    """A header, then the rows. Open `file` with newline=""."""
    writer = csv.writer(file)
    writer.writerow(columns)
    writer.writerows(map(_inert, map(str, row)) for row in zip(*columns.values(), strict=True))


def as_file(columns: Mapping[str, Iterable[object]]) -> bytes:
    """With the mark by which Excel knows UTF-8."""
    write(text := io.StringIO(newline=""), columns)
    return text.getvalue().encode("utf-8-sig")


def _inert(text: str) -> str:
    """A signed number is left alone."""
    return f"'{text}" if _FORMULA.match(text) else text
