"""Read the sheet of a workbook that a person sees, with its merged cells."""

import io
import zipfile
from collections.abc import Iterator
from xml.etree import ElementTree

import python_calamine
from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from medjax.data.cells import cell_text, fold_name
from medjax.data.files import headers
from medjax.data.files.headers import Hints, Record
from medjax.data.files.tables import Table

_ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


def read_workbook(content: bytes, sheet: str | None, hints: Hints) -> Table:
    """The named sheet, or else the one visible sheet that holds documents."""
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheets = {name: _records(book, name, content) for name in _candidates(book, sheet)}
    except python_calamine.CalamineError as error:
        raise ValueError(f"it is not a readable workbook ({error}); save it again") from None
    filled = [name for name in sheets if sheets[name]]
    if len(filled) > 1:
        filled = [name for name in filled if _has_known_header(sheets[name], hints)]
    if len(filled) != 1:
        raise ValueError(f"no one sheet is clearly meant; give --sheet one of {book.sheet_names}")
    table = headers.to_table(sheets[filled[0]], hints)
    return table._replace(source=(f"sheet {filled[0]!r}", *table.source))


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


def _records(book: CalamineWorkbook, name: str, content: bytes) -> list[Record]:
    is_ods = (
        zipfile.is_zipfile(file := io.BytesIO(content))
        and zipfile.Path(file, "content.xml").exists()
    )
    sheet = book.get_sheet_by_name(name, load_merged_cells=not is_ods)
    grid = [list(map(cell_text, row)) for row in sheet.to_python(skip_empty_area=False)]
    records = [
        Record(row, row, cells) for row, cells in enumerate(grid, 1) if headers.n_filled(cells)
    ]
    if is_ods:
        merged = list(_merged_in_ods(content, name))
    else:
        merged = [(top, bottom, left) for (top, left), (bottom, _) in sheet.merged_cell_ranges]
    # A file holds a merged cell's value in its first row alone, but it is seen beside them all.
    for top, bottom, left in merged:
        for cells in grid[top + 1 : bottom + 1]:
            if left < len(cells):
                cells[left] = grid[top][left]
    return records


def _merged_in_ods(content: bytes, name: str) -> Iterator[tuple[int, int, int]]:
    """Each merged cell's first and last row and first column, which calamine does not give."""
    document = zipfile.ZipFile(io.BytesIO(content)).read("content.xml")
    if b"number-rows-spanned" not in document:
        return
    tables = ElementTree.fromstring(document).iter(f"{_ODS}table")
    top = 0
    for row in next(x for x in tables if x.get(f"{_ODS}name") == name).iter(f"{_ODS}table-row"):
        left = 0
        for cell in row:
            if (height := int(cell.get(f"{_ODS}number-rows-spanned", 1))) > 1:
                yield top, top + height - 1, left
            left += int(cell.get(f"{_ODS}number-columns-repeated", 1))
        top += int(row.get(f"{_ODS}number-rows-repeated", 1))
