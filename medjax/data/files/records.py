"""Read formats whose rows name their own fields: JSON Lines and Parquet."""

import io
import json
from functools import cache
from typing import Any

from medjax.data.files.columns import ABSENT, Table, fold_name

_EXAMPLE = '{"text": "...", "label": "..."}'
_MAX_FIELDS = 1000
# Numbers stay as typed, so that the label 1.10 is not 1.1.
_DECODER = json.JSONDecoder(
    parse_int=str, parse_float=str, parse_constant=lambda _: None, strict=False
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
    columns: dict[str, list[Any]] = {}
    for index, (number, row) in enumerate(rows):
        if not isinstance(row, dict):
            raise ValueError(f"line {number}: not a JSON object like {_EXAMPLE}")
        for name, value in row.items():
            field = fold(name)
            if field not in columns:
                if len(columns) == _MAX_FIELDS:
                    raise ValueError(f"line {number}: over {_MAX_FIELDS:,} fields, the limit")
                columns[field] = [ABSENT] * len(rows)
            columns[field][index] = value
    return Table(list(columns), list(columns.values()), [number for number, _ in rows], ())


def read_parquet(content: bytes) -> Table:
    try:
        import pyarrow.parquet
    except ImportError:
        raise ValueError("reading Parquet needs pyarrow; run pip install pyarrow") from None
    try:
        table = pyarrow.parquet.ParquetFile(io.BytesIO(content)).read()
    except (pyarrow.ArrowException, OSError) as error:
        raise ValueError(f"it is not a readable Parquet file ({error})") from None
    columns = [column.to_pylist() for column in table.columns]
    return Table(table.column_names, columns, range(1, len(table) + 1), ())


def _decode(text: str) -> Any:
    try:
        return _DECODER.decode(text)
    except json.JSONDecodeError, RecursionError:
        return None
