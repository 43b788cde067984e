"""Read delimited text and spreadsheets: grids of cells, with a header somewhere near the top."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice

import python_calamine

from medjax.data.dataset import ReadOptions
from medjax.data.files.columns import LABEL_NAMES, TEXT_NAMES, Table, cell_text, fold_name

Record = tuple[int, list[str]]  # the line on which a row starts, and its cells

_SEPARATORS = ",;\t|"
_NO_SEPARATOR = "\x1f"
_HEAD = 200  # rows that decide the layout
_LONGEST_NAME = 40
_QUOTED_CELL = re.compile(r'"((?:[^"]|"")*)"')


def read_delimited(text: str, options: ReadOptions) -> Table:
    lines = text.split("\n")
    with long_fields():
        separator = separator_of(lines, options)
        records = _unquoted_tsv(lines) if separator == "\t" else None
        records = records or list(_parse(lines, separator, strict=True))
    layout = "one column" if separator == _NO_SEPARATOR else f"separator {separator!r}"
    return _to_table(records, options, (layout,))


def separator_of(lines: list[str], options: ReadOptions) -> str:
    separator = {"tab": "\t", "\\t": "\t"}.get(options.separator or "", options.separator)
    if separator is not None and len(separator) != 1:
        raise ValueError(f"--separator must be one character, or tab; got {separator!r}")
    return separator or _find_separator(lines, options)


@contextmanager
def long_fields() -> Iterator[None]:
    usual_limit = csv.field_size_limit(2**31 - 1)
    try:
        yield
    finally:
        csv.field_size_limit(usual_limit)


def has_header(text: str, options: ReadOptions) -> bool:
    """Whether a .txt file is a table, as a spreadsheet saves one, and not a document a line."""
    head = text[:10_000].split("\n")
    return any(
        _named_header(list(_parse(head, separator)), options, width=2) is not None
        for separator in options.separator or "\t"
    )


def read_workbook(content: bytes, options: ReadOptions) -> Table:
    try:
        book = python_calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
        names = [n for n in book.sheet_names if options.sheet in (None, n)]
        rows = {
            name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(
                skip_empty_area=False
            )
            for name in names
        }
    except python_calamine.CalamineError as error:
        raise ValueError(f"it is not a readable workbook ({error}); save it again") from None
    sheets = {}
    for name, grid in rows.items():
        records = [(line, list(map(cell_text, row))) for line, row in enumerate(grid, 1)]
        sheets[name] = [record for record in records if _filled(record[1])]
    filled = [name for name in sheets if sheets[name]]
    if len(filled) > 1:
        filled = [name for name in filled if _named_header(sheets[name], options, 1) is not None]
    if len(filled) != 1:
        raise ValueError(f"no one sheet is clearly meant; give --sheet one of {book.sheet_names}")
    return _to_table(sheets[filled[0]], options, (f"sheet {filled[0]!r}",), aligned=True)


def _parse(lines: list[str], separator: str, strict: bool = False) -> Iterator[Record]:
    """The rows that are not empty."""
    ended = (line + "\n" for line in lines)
    reader = csv.reader(ended, delimiter=separator, skipinitialspace=True, strict=strict)
    start = 1
    try:
        for cells in reader:
            if _filled(cells):
                yield start, cells
            start = reader.line_num + 1
    except csv.Error:
        raise ValueError(
            f'line {start}: a quoted cell is not closed properly; write a quote inside one as ""'
        ) from None


def _unquoted_tsv(lines: list[str]) -> list[Record] | None:
    """Many programs never quote a TSV's cells, so a stray quote must not join two whole rows."""
    records = [(number, line.split("\t")) for number, line in enumerate(lines, 1) if line.strip()]
    if len({len(cells) for _, cells in records[1:]}) > 1:
        return None

    def unquote(cell: str) -> str:
        quoted = _QUOTED_CELL.fullmatch(cell)
        return quoted[1].replace('""', '"') if quoted else cell

    return [(number, list(map(unquote, cells))) for number, cells in records]


def _find_separator(lines: list[str], options: ReadOptions) -> str:
    """The one that shows a known header, or else that gives most rows the same number of cells."""
    heads = {sep: list(islice(_parse(lines, sep), _HEAD)) for sep in _SEPARATORS + _NO_SEPARATOR}
    for separator in _SEPARATORS:
        if _named_header(heads[separator], options, width=2) is not None:
            return separator
    if _named_header(heads.pop(_NO_SEPARATOR), options, width=1) is not None:
        return _NO_SEPARATOR

    def evenness(separator: str) -> float:
        widths = Counter(len(cells) for _, cells in heads[separator] if len(cells) > 1)
        return max(widths.values(), default=0) / max(len(heads[separator]), 1)

    best = max("\t|;,", key=evenness)  # Ties go to the one that is rarest in prose.
    return best if evenness(best) > 0.5 else _NO_SEPARATOR


def _named_header(records: list[Record], options: ReadOptions, width: int) -> int | None:
    """The first row of `width` cells or more that has a name we know, and is not a row of data."""
    given = [*(options.text_column or ()), options.label_column or ""]
    given = [fold_name(name) for name in given if name and not name.isdecimal()]
    known = set().union(*TEXT_NAMES, *LABEL_NAMES, given)
    for index, (_, cells) in enumerate(records[:30]):
        names = [fold_name(cell) for cell in cells if len(cell) <= 100]
        n_known = sum(name in known for name in names)
        # One known word under rows that look like data is more likely data itself.
        below_data = any(_filled(above) >= _filled(cells) for _, above in records[:index])
        enough = n_known > (below_data and width > 1) and _filled(cells) >= width
        if enough and (n_known > 1 or not _recurs(records, index)):
            return index
    return None


def _recurs(records: list[Record], index: int) -> bool:
    """Whether a cell of this row comes again in its column, as a label does and a name does not."""
    row = records[index][1]
    others = [cells for _, cells in records[index + 1 : _HEAD * 10] if cells != row]
    return any(
        name.strip() and name == cell
        for cells in others
        for name, cell in zip(row, cells, strict=False)
    )


def _find_header(records: list[Record], options: ReadOptions) -> tuple[int, bool]:
    """The first row of the table, below any title, and whether it is a header."""
    head = [cells for _, cells in records[:_HEAD]]
    width = min(max(map(_filled, head)), 2)
    if (named := _named_header(records, options, width)) is not None:
        return named, True
    usual = Counter(map(len, head)).most_common(1)[0][0]
    first = next(i for i, cells in enumerate(head) if _filled(cells) >= width)
    could_be_names = all(
        len(cell) <= _LONGEST_NAME and len(cell.split()) < 5 and not cell.strip().isdecimal()
        for cell in head[first]
    )
    if could_be_names and width > 1 and not _recurs(records, first):
        return first, True
    return next(i for i, cells in enumerate(head) if len(cells) == usual), False


def _to_table(
    records: list[Record], options: ReadOptions, source: tuple[str, ...], aligned: bool = False
) -> Table:
    """`aligned` says that no cell can have slipped into the next column."""
    if not records:
        raise ValueError("it holds no documents")
    first, is_header = _find_header(records, options)
    line, header = records[first]
    width = len(header)
    while is_header and not aligned and not header[width - 1].strip():
        width -= 1
    names = [(header[i].strip() if is_header else "") or f"column {i + 1}" for i in range(width)]
    rows = [row for row in records[first:] if not (is_header and row[1] == header)]
    for number, cells in rows:
        if len(cells) < width or _filled(cells[width:]):
            raise ValueError(
                f"line {number}: {len(cells)} cells where line {line} has {width}; "
                "put quotes round any text that holds the separator or a line break"
            )
    source += (f"header on line {line}" if is_header else f"no header, rows from line {line}",)
    columns = [[cells[i] for _, cells in rows] for i in range(width)]
    return Table(names, columns, [number for number, _ in rows], source)


def _filled(cells: list[str]) -> int:
    return sum(bool(cell) and not cell.isspace() for cell in cells)
