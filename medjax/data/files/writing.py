"""Write a table as .xlsx, .csv, .parquet or .jsonl, so that a spreadsheet never runs its text."""

import contextlib
import csv
import datetime
import importlib.util
import io
import json
import math
import re
from collections.abc import Iterable, Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any, TextIO

lazy import pyarrow as pa
lazy import xlsxwriter
lazy from pyarrow import parquet

from medjax.data.cells import ABSENT, Number, cell_text
from medjax.data.files.records import arrow_cells
from medjax.paths import write_files

type Columns = Iterable[tuple[str, Any]]  # Names may repeat. Cells may be an array, or Arrow's.

SUFFIXES = (".xlsx", ".csv", ".parquet", ".jsonl")
_FORMULA = re.compile(r"\s*[=@]|[\t\r]|\s*[+-](?!\d+([.,]\d+)?([eE][+-]?\d+)?\Z)")
_NUMBER = re.compile(r"-?(0|[1-9]\d{0,14})(\.\d{0,14}[1-9])?", re.ASCII)
_EXCEL_ROWS, _EXCEL_COLUMNS, _EXCEL_DIGITS = 1_048_576, 16_384, 15
_EXCEL_CELL = 32_767  # UTF-16 units
_TIME_FORMATS = {
    datetime.datetime: "yyyy-mm-dd hh:mm:ss",
    datetime.date: "yyyy-mm-dd",
    datetime.time: "hh:mm:ss",
    datetime.timedelta: "[h]:mm:ss",
}


def check_format(path: Path) -> None:
    """Refuse a file that could not be written, before the work of filling it."""
    if path.suffix.lower() not in SUFFIXES:
        raise ValueError(f"the name of {path} must end in one of {', '.join(SUFFIXES)}")
    if path.suffix.lower() == ".parquet" and not importlib.util.find_spec("pyarrow"):
        raise ValueError("writing Parquet needs pyarrow; install medjax[parquet]")


def write_table(path: Path, columns: Columns, separator: str = ",") -> None:
    """In the format that its name shows, whole or not at all."""
    check_format(path)
    writers = {".xlsx": _workbook, ".parquet": _parquet, ".jsonl": _json_lines}
    writer = writers.get(path.suffix.lower())
    write_files({path: writer(list(columns)) if writer else csv_bytes(columns, separator)})


def write_csv(file: TextIO, columns: Columns, separator: str = ",") -> None:
    """Open `file` with newline="". Between semicolons, numbers have a decimal comma."""

    def text(cell: Any) -> str:
        found = _text(cell)
        if separator == ";" and isinstance(cell, float):
            found = found.replace(".", ",")
        return f"'{found}" if _FORMULA.match(found) else found

    texts = (map(text, [name, *cells_of(column)]) for name, column in columns)
    csv.writer(file, delimiter=separator).writerows(zip(*texts, strict=True))


def csv_bytes(columns: Columns, separator: str = ",") -> bytes:
    """With the mark by which Excel knows UTF-8."""
    write_csv(text := io.StringIO(newline=""), columns, separator)
    return text.getvalue().encode("utf-8-sig", "backslashreplace")


def with_numbers(cells: list[Any]) -> list[Any]:
    """A column of text as numbers, if every one would be written back just as it is."""
    if not all(_NUMBER.fullmatch(x) and len(x) <= _EXCEL_DIGITS and x != "-0" for x in cells if x):
        return cells
    return [(float(cell) if "." in cell else int(cell)) if cell else None for cell in cells]


def distinct_names(names: Iterable[str]) -> list[str]:
    """A name that has come before, in any letter case, gets a number."""
    found: dict[str, str] = {}
    for name in names:
        own, number = name, 1
        while own.casefold() in found:
            own = f"{name} {(number := number + 1)}"
        found[own.casefold()] = own
    return list(found.values())


def cells_of(column: Any) -> list[Any]:
    if hasattr(column, "to_pylist"):
        return arrow_cells(column, with_times=True)
    return column.tolist() if hasattr(column, "tolist") else list(column)


def _value(cell: Any) -> Any:
    """JSON's numbers were kept as text. What is missing is None."""
    if isinstance(cell, Number):
        return json.loads(cell)
    if isinstance(cell, list):
        return list(map(_value, cell))
    if isinstance(cell, dict):
        return {name: _value(each) for name, each in cell.items()}
    return None if cell is ABSENT or (isinstance(cell, float) and not math.isfinite(cell)) else cell


def _text(cell: Any) -> str:
    if isinstance(cell, list | dict):
        return json.dumps(_value(cell), ensure_ascii=False, default=cell_text)
    return cell.isoformat(" ") if isinstance(cell, datetime.datetime) else cell_text(cell)


def _json_lines(columns: Sequence[tuple[str, Any]]) -> bytes:
    names = distinct_names(name for name, _ in columns)
    rows = zip(*(map(_value, cells_of(column)) for _, column in columns), strict=True)
    encode = json.JSONEncoder(ensure_ascii=False, default=cell_text).encode
    lines = (encode(dict(zip(names, row, strict=True))) + "\n" for row in rows)
    return "".join(lines).encode(errors="backslashreplace")


def _parquet(columns: Sequence[tuple[str, Any]]) -> bytes:
    def array(column: Any) -> Any:
        if hasattr(column, "to_pylist"):
            return column
        cells = list(map(_value, cells_of(column)))
        kinds = set(map(type, cells)) - {type(None)}
        if len(kinds) == 1 or kinds == {int, float}:
            with contextlib.suppress(pa.ArrowException, OverflowError, UnicodeError):
                if (found := pa.array(cells)).to_pylist() == cells and dict not in kinds:
                    return found
        # A column has one type, and only text can hold any mixture.
        texts = (x if x is None else _text(x).encode(errors="backslashreplace") for x in cells)
        return pa.array(texts, pa.string())

    names = distinct_names(name for name, _ in columns)
    parquet.write_table(pa.table([array(x) for _, x in columns], names), file := io.BytesIO())
    return file.getvalue()


def _workbook(columns: Sequence[tuple[str, Any]]) -> bytes:
    columns = _within_cells([(name, list(map(_for_excel, cells_of(x)))) for name, x in columns])
    if len(columns[0][1]) >= _EXCEL_ROWS or len(columns) > _EXCEL_COLUMNS:
        raise ValueError(
            f"a sheet holds up to {_EXCEL_ROWS:,} rows and {_EXCEL_COLUMNS:,} columns; "
            "write a .csv or .parquet file"
        )
    with xlsxwriter.Workbook(file := io.BytesIO(), {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        times = {kind: book.add_format({"num_format": x}) for kind, x in _TIME_FORMATS.items()}
        sheet.freeze_panes(1, 0)
        sheet.set_row(0, None, book.add_format({"bold": True}))
        sheet.set_column(0, len(columns) - 1, 18)
        for place, (name, cells) in enumerate(columns):
            for row, cell in enumerate([name, *cells]):
                if isinstance(cell, str) and cell.startswith("<r>"):  # It would be taken for XML.
                    sheet.write_rich_string(row, place, cell[0], times[datetime.date], cell[1:])
                elif isinstance(cell, str):
                    sheet.write_string(row, place, cell)
                elif isinstance(cell, tuple(times)):
                    form = next(form for kind, form in times.items() if isinstance(cell, kind))
                    sheet.write_datetime(row, place, cell, form)
                elif cell is not None:
                    sheet.write(row, place, cell)
    return file.getvalue()


def _for_excel(cell: Any) -> Any:
    """What Excel cannot hold as it is becomes text: a long whole number, or an early date."""
    cell = _value(cell)
    if cell is None or isinstance(cell, float | datetime.timedelta):
        return cell
    if isinstance(cell, int | Decimal) and len(str(cell)) <= _EXCEL_DIGITS:
        return cell
    is_time = isinstance(cell, tuple(_TIME_FORMATS)) and not getattr(cell, "tzinfo", None)
    if is_time and getattr(cell, "year", 2000) > 1900:
        return cell
    return _text(cell).encode(errors="backslashreplace").decode() or None


def _within_cells(columns: list[tuple[str, list[Any]]]) -> list[tuple[str, list[Any]]]:
    """A text that is too long for a cell goes on in further columns, after all the others."""
    for name, cells in columns:  # That list grows.
        rests: list[str | None] = [None] * len(cells)
        for row, cell in enumerate(cells):
            if isinstance(cell, str) and len(cell) > _EXCEL_CELL // 2:
                cells[row] = cell.encode("utf-16-le")[: 2 * _EXCEL_CELL].decode(
                    "utf-16-le", "ignore"
                )
                rests[row] = cell[len(cells[row]) :] or None
        if any(rests):
            columns.append((f"{name.removesuffix(' (continued)')} (continued)", rests))
    return columns
