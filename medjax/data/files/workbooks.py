"""Read the sheet of a workbook that a person sees, with its merged cells."""

import io
import warnings
from typing import Any

import python_calamine
from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from medjax.data.cells import cell_text, fold_name
from medjax.data.dataset import Column
from medjax.data.files import headers, sheet_xml
from medjax.data.files.headers import Hints, Record
from medjax.data.files.tables import Table


def read_workbook(content: bytes, sheet: str | None, hints: Hints) -> Table:
    """The named sheet, or else the one visible sheet that holds documents."""
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        grids = {name: _grid(book, name, content) for name in _candidates(book, sheet)}
    except python_calamine.CalamineError as error:
        raise ValueError(f"it is not a readable workbook ({error}); save it again") from None
    sheets = {name: _records(grid) for name, grid in grids.items()}
    filled = [name for name in sheets if sheets[name]]
    if len(filled) > 1:
        filled = [name for name in filled if _has_known_header(sheets[name], hints)]
    if len(filled) != 1:
        raise ValueError(f"no one sheet is clearly meant; give --sheet one of {book.sheet_names}")
    table = headers.to_table(sheets[filled[0]], hints)
    hidden_rows, hidden_columns = sheet_xml.hidden_in_xlsx(content, filled[0])
    if n_hidden := len(hidden_rows.intersection(table.lines)):  # A filter is easy to forget.
        message = f"{hints.file}: {n_hidden:,} rows that are hidden or filtered out are read too"
        warnings.warn(message, stacklevel=2)
    hidden = frozenset(column - 1 for column in hidden_columns)
    typed = [
        Column(name, [_value(grids[filled[0]][line - 1][place]) for line in table.lines], True)
        for place, name in enumerate(table.names)
    ]
    source = (f"sheet {filled[0]!r}", *table.source)
    return table._replace(hidden=hidden, source=source, typed=typed)


def _candidates(book: CalamineWorkbook, sheet: str | None) -> list[str]:
    if sheet is not None:
        alike = [name for name in book.sheet_names if fold_name(name) == fold_name(sheet)]
        return [sheet] if sheet in alike else alike
    return [
        each.name
        for each in book.sheets_metadata
        if each.typ == SheetTypeEnum.WorkSheet and each.visible == SheetVisibleEnum.Visible
    ]


def _has_known_header(records: list[Record], hints: Hints) -> bool:
    find = headers.column_header if headers.is_one_column(records) else headers.named_header
    return find(records, hints) is not None


def _value(cell: Any) -> Any:
    """A sheet holds every number as a float."""
    is_whole = isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e15
    return int(cell) if is_whole else None if cell == "" else cell


def _records(grid: list[list[Any]]) -> list[Record]:
    texts = (list(map(cell_text, row)) for row in grid)
    return [
        Record(row, row, cells) for row, cells in enumerate(texts, 1) if headers.n_filled(cells)
    ]


def _grid(book: CalamineWorkbook, name: str, content: bytes) -> list[list[Any]]:
    is_ods = sheet_xml.is_ods(content)
    sheet = book.get_sheet_by_name(name, load_merged_cells=not is_ods)
    grid = sheet.to_python(skip_empty_area=False)
    if is_ods:
        merged = list(sheet_xml.merged_in_ods(content, name))
    else:
        merged = [(top, bottom, left) for (top, left), (bottom, _) in sheet.merged_cell_ranges]
    # A file holds a merged cell's value in its first row alone, but it is seen beside them all.
    for top, bottom, left in merged:
        for row in range(top + 1, min(bottom + 1, len(grid))):
            if left < len(grid[row]) and headers.n_filled(map(cell_text, grid[row])):
                grid[row][left] = grid[top][left]
    return grid
