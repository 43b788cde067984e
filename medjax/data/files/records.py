"""Read formats whose rows name their own fields: JSON Lines and Parquet."""

import contextlib
import importlib.util
import io
import json
from functools import cache
from typing import Any

lazy import pyarrow as pa
lazy from pyarrow import parquet

from medjax.data.cells import ABSENT, Number, fold_name
from medjax.data.dataset import Column
from medjax.data.files.tables import Table

_EXAMPLE = '{"text": "...", "label": "..."}'
_MAX_FIELDS = 1000
# Numbers stay as typed, so that the label 1.10 is not 1.1.
_DECODER = json.JSONDecoder(
    parse_int=Number, parse_float=Number, parse_constant=lambda _: None, strict=False
)


def read_json(text: str) -> Table:
    """An object a line, or one array of objects, whose places then stand in for line numbers."""
    array = _decode(text) if text.lstrip()[:1] == "[" else None
    if isinstance(array, list):
        rows = list(enumerate(array, 1))
    else:
        lines = enumerate(text.split("\n"), 1)
        rows = [(number, _decode(line)) for number, line in lines if line.strip()]
    fold = cache(fold_name)
    columns: dict[str, Column] = {}
    for index, (number, row) in enumerate(rows):
        if not isinstance(row, dict):
            raise ValueError(f"line {number}: not a JSON object like {_EXAMPLE}")
        for name, value in row.items():
            field = fold(name)
            if field not in columns:
                if len(columns) == _MAX_FIELDS:
                    raise ValueError(f"line {number}: over {_MAX_FIELDS:,} fields, the limit")
                columns[field] = Column(name, [ABSENT] * len(rows), True)
            columns[field].cells[index] = value
    numbers = [number for number, _ in rows]
    cells, places = [column.cells for column in columns.values()], range(1, len(rows) + 1)
    return Table(list(columns), cells, numbers, places, typed=list(columns.values()))


def read_parquet(content: bytes) -> Table:
    if not importlib.util.find_spec("pyarrow"):
        raise ValueError("reading Parquet needs pyarrow; run pip install pyarrow")
    try:
        table = parquet.ParquetFile(io.BytesIO(content)).read()
    except (pa.ArrowException, OSError) as error:
        raise ValueError(f"it is not a readable Parquet file ({error})") from None
    rows = range(1, len(table) + 1)
    typed = [Column(*pair, True) for pair in zip(table.column_names, table.columns, strict=True)]
    return Table(table.column_names, list(map(arrow_cells, table.columns)), rows, rows, typed=typed)


def arrow_cells(column: Any, with_times: bool = False) -> list[Any]:
    """A column that Python cannot hold, and that is probably unused, must not stop the reading.

    Dates and times become text, unless they are wanted `with_times`.
    """
    kind = column.type
    if with_times and pa.types.is_temporal(kind):
        with contextlib.suppress(pa.ArrowException, ValueError, OverflowError, KeyError):
            return column.to_pylist()
    try:
        if pa.types.is_timestamp(kind):  # Its zone needs a database that may be absent.
            column = column.cast(pa.timestamp(kind.unit))
        if pa.types.is_temporal(kind) or "binary" in str(kind).partition("<")[0]:
            column = column.cast(pa.large_string())
        return column.to_pylist()
    except pa.ArrowException, ValueError, OverflowError, ImportError, KeyError:
        return [{}] * len(column)  # It is refused by name if it is asked for.


def _decode(text: str) -> Any:
    try:
        return _DECODER.decode(text)
    except json.JSONDecodeError, RecursionError:
        return None
