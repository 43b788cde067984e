"""Read a document a line, bare or with fastText's labels."""

import re

from medjax.data.dataset import Dataset
from medjax.data.files import headers
from medjax.data.files.headers import Hints, Record
from medjax.data.labels.cells import Cell

_LABEL = re.compile(r"(?<!\S)__label__(\S+)")


def read_plain(text: str, hints: Hints, keep_blanks: bool) -> Dataset:
    """`keep_blanks` makes a blank line an empty document, which keeps its place beside a label."""
    lines = text.rstrip().split("\n")
    records = [Record(row, row, [line]) for row, line in enumerate(lines, 1) if line.strip()]
    table = headers.to_table(records, hints)
    texts, rows = table.columns[0] if table.lines else [], table.rows
    if keep_blanks and texts:
        texts = lines[table.lines[0] - table.rows[0] :]
        rows = range(1, len(texts) + 1)
    return Dataset(texts, [""] * len(texts), source=table.source * table.has_header, rows=rows)


def is_fasttext(lines: list[str]) -> bool:
    return 2 * sum(bool(_LABEL.search(line)) for line in lines) > len(lines)


def read_fasttext(text: str) -> Dataset:
    """A line's labels are its words that start with `__label__`, wherever they stand."""
    lines = {row: line for row, line in enumerate(text.split("\n"), 1) if line.strip()}
    found = [tuple(x.rstrip(",") for x in _LABEL.findall(line)) for line in lines.values()]
    is_multi = any(len(labels) > 1 for labels in found)
    cells: list[Cell] = [labels if is_multi and labels else "".join(labels) for labels in found]
    texts = [_LABEL.sub("", line).strip().removeprefix(", ") for line in lines.values()]
    return Dataset(texts, cells, rows=list(lines))
