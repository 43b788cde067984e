"""Read delimited text, working out what separates its cells and how it quotes them."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any, NamedTuple

from medjax.data.files import headers
from medjax.data.files.headers import HEAD, Hints, Record
from medjax.data.files.tables import Table

_SEPARATORS = "\t|;,"  # Ties go to the one that is rarest in prose.
_NO_SEPARATOR = "\x1f"
_EXCEL_HINT = re.compile(r'"?sep=(.|\\t)"?[,;\t ]*', re.IGNORECASE)
_QUOTED_CELL = re.compile(r'"((?:[^"]|"")*)"')
_SURELY_EVEN = 10  # rows


class Dialect(NamedTuple):
    separator: str
    quote: str = '"'
    escape: str | None = None  # Spark and Weka put a backslash before a quote in a cell.

    def reader(self, lines: Iterable[str], strict: bool = False) -> Any:
        return csv.reader(
            lines,
            delimiter=self.separator,
            quotechar=self.quote,
            escapechar=self.escape,
            skipinitialspace=self.separator != " ",
            strict=strict,
        )

    @property
    def notes(self) -> tuple[str, ...]:
        layout = (
            f"separator {self.separator!r}" if self.separator != _NO_SEPARATOR else "one column"
        )
        return (layout,) if self.quote == '"' else (layout, f"quotes {self.quote}")


def read_delimited(text: str, separator: str | None, hints: Hints) -> Table:
    lines, declared = _lines(text)
    with long_fields():
        usual = Dialect(_separator(lines, separator or declared, hints))
        dialect, records = _read_as_quoted(text, lines, usual)
    if declared:  # Excel does not show that line.
        records = [record._replace(row=record.row - 1) for record in records]
    table = headers.to_table(records, hints, dialect.separator)
    return table._replace(source=dialect.notes + table.source)


def dialect_of(opening: str, separator: str | None, hints: Hints) -> Dialect:
    """From the first lines of a file, of which the last may be inside a quoted cell."""
    lines, declared = _lines(opening)
    usual = Dialect(_separator(lines, separator or declared, hints))
    try:
        return _read_as_quoted(opening, lines, usual, is_cut=True)[0]
    except ValueError:
        return usual  # Reading the rows will name the line.


def read_records(text: str, dialect: Dialect) -> list[Record]:
    return _records(_lines(text)[0], dialect)


def is_table(text: str, separator: str | None, hints: Hints) -> bool:
    """Whether the start of a file whose name does not say so is a table, and not lines of prose."""
    lines, declared = _lines(text)
    if declared or separator or hints.line not in (None, "none"):
        return True
    with long_fields():
        heads = {separator: _head(lines, Dialect(separator)) for separator in _SEPARATORS}
    for separator, head in heads.items():
        header = headers.named_header(head, hints)
        # A line of prose may open with "Comment," but the lines under it are not all as wide.
        if header and _evenness(head[head.index(header) :]) >= (0.5 if separator == "\t" else 1):
            return True
    rows = [line.split("\t") for line in lines[:-1] if line.strip()]
    if len(rows) < 2 or len(set(map(len, rows))) > 1 or len(rows[0]) == 1:
        return False
    columns = [set(map(str.strip, column)) for column in zip(*rows, strict=True)]
    return any(any(values) and len(values) < len(rows) for values in columns)  # Labels repeat.


@contextmanager
def long_fields() -> Iterator[None]:
    usual_limit = csv.field_size_limit(2**31 - 1)
    try:
        yield
    finally:
        csv.field_size_limit(usual_limit)


def _lines(text: str) -> tuple[list[str], str | None]:
    """Also the separator that a first line of `sep=;` declares."""
    lines = text.split("\n")
    declared = _EXCEL_HINT.fullmatch(lines[0])
    return (["", *lines[1:]], declared[1]) if declared else (lines, None)


def _read_as_quoted(
    text: str, lines: list[str], usual: Dialect, is_cut: bool = False
) -> tuple[Dialect, list[Record]]:
    """By the usual rules for quotes, unless others make the rows more even or explain the cells."""
    starts = ("\n", usual.separator, f"{usual.separator} ")
    n_opened = {x: text.startswith(x) + sum(text.count(at + x) for at in starts) for x in "\"'"}
    others = [
        Dialect(usual.separator, quote, escape)
        for quote in n_opened
        for escape in (None, "\\")
        if (quote, escape) != usual[1:]
        and n_opened[quote]
        and (not escape or escape + quote in text)
    ]
    readings, errors = {}, []
    for dialect in (usual, *others):
        try:
            readings[dialect] = _records(_whole_rows(lines, dialect) if is_cut else lines, dialect)
        except ValueError as error:
            errors.append(error)
    misfits = {dialect: _misfits(records) for dialect, records in readings.items()}
    if usual not in readings:
        # A reading that merely survives must not hide a quote that was left open.
        misfits = {x: n for x, n in misfits.items() if n <= 1 and (x.escape or not n_opened['"'])}
    if not misfits:
        raise errors[0]
    best = min(misfits, key=misfits.__getitem__)
    if best == usual and not n_opened['"']:
        # Two stray apostrophes can join rows, so they are quotes only if they join none or abound.
        best = [
            dialect
            for dialect, records in readings.items()
            if misfits[dialect] == misfits[usual]
            and (len(records) == len(readings[usual]) or n_opened["'"] > 1 + len(records) / 2)
        ][-1]
    return best, readings[best]


def _whole_rows(lines: list[str], dialect: Dialect) -> list[str]:
    """Without the last row, unless that is most of the lines, as after a stray quote."""
    last = max((record.line for record in _parse(lines, dialect)), default=0)
    return lines[: last - 1] if 2 * last > len(lines) else lines


def _records(lines: list[str], dialect: Dialect) -> list[Record]:
    if dialect == Dialect("\t") and (records := _unquoted_tsv(lines)):
        return records
    return list(_parse(lines, dialect, strict=True))


def _parse(lines: list[str], dialect: Dialect, strict: bool = False) -> Iterator[Record]:
    reader, start = dialect.reader((line + "\n" for line in lines), strict), 1
    try:
        for row, cells in enumerate(reader, 1):
            if any(map(str.strip, cells)):
                yield Record(start, row, cells)
            start = reader.line_num + 1
    except csv.Error:
        raise ValueError(
            f'line {start}: a quoted cell is not closed properly; write a quote inside one as ""'
        ) from None


def _unquoted_tsv(lines: list[str]) -> list[Record] | None:
    """Many programs never quote a TSV's cells, so a stray quote must not join two whole rows."""
    rows = [(number, line.split("\t")) for number, line in enumerate(lines, 1) if line.strip()]
    if len({len(cells) for _, cells in rows[1:]}) > 1:
        return None

    def unquote(cell: str) -> str:
        quoted = _QUOTED_CELL.fullmatch(cell)
        return quoted[1].replace('""', '"') if quoted else cell

    return [Record(number, number, list(map(unquote, cells))) for number, cells in rows]


def _separator(lines: list[str], given: str | None, hints: Hints) -> str:
    separator = {"tab": "\t", "\\t": "\t"}.get(given or "", given)
    if separator and len(separator) != 1:
        raise ValueError(f"--separator must be one character, or tab; got {separator!r}")
    return separator or _find_separator(lines, hints)


def _find_separator(lines: list[str], hints: Hints) -> str:
    """The one that shows a known header, or else that gives most rows the same number of cells."""
    heads = {
        Dialect(x, quote): _head(lines, Dialect(x, quote)) for quote in "\"'" for x in _SEPARATORS
    }
    ranked = sorted(heads, key=lambda dialect: -_evenness(heads[dialect]))
    for dialect in ranked:
        header = headers.named_header(head := heads[dialect], hints)
        # Where a line of prose happens to hold a name, the rows under it are not as wide.
        if header and (header is head[0] or _evenness(head[head.index(header) :]) > 0.5):
            return dialect.separator
    best = heads[ranked[0]]
    is_titled_table = len(best) > _SURELY_EVEN and _evenness(best[1:]) == 1
    if headers.column_header(_head(lines, Dialect(_NO_SEPARATOR)), hints) and not is_titled_table:
        return _NO_SEPARATOR
    return ranked[0].separator if _evenness(best) > 0.5 else _NO_SEPARATOR


def _head(lines: list[str], dialect: Dialect) -> list[Record]:
    return list(islice(_parse(lines, dialect), HEAD))


def _evenness(records: list[Record]) -> float:
    """The share of the rows that have the commonest number of cells, over one."""
    widths = Counter(len(record.cells) for record in records if len(record.cells) > 1)
    return max(widths.values(), default=0) / max(len(records), 1)


def _misfits(records: list[Record]) -> int:
    return len(records) - max(Counter(len(record.cells) for record in records).values(), default=0)
