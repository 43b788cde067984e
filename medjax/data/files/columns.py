"""Find the text, the labels and the ids among a table's columns."""

import datetime
import json
import re
import unicodedata
from collections.abc import Collection, Sequence
from statistics import fmean
from typing import Any, NamedTuple

from medjax.data.dataset import Dataset, ReadOptions
from medjax.data.labels.cells import read_labels

# In each, a name of the first group settles the matter; one of the second does if it is alone.
TEXT_NAMES = (
    {"text"},
    {"texts", "document", "content", "body", "message", "review", "comment", "abstract"}
    | {"description", "sentence", "tweet", "文本", "内容", "评论"},
)
LABEL_NAMES = (
    {"label", "labels"},
    {"class", "classes", "category", "categories", "tag", "tags", "topic", "topics", "target"}
    | {"sentiment", "标签", "类别"},
)
_ID_NAMES = ({"id"}, {"doc id", "document id", "uuid", "key"})
_PLURALS = {"labels", "classes", "categories", "tags", "topics"}
_PROSE_LEAD = 3  # times longer than any other column
_SAMPLE = 2000
ABSENT: Any = object()  # the cell of a JSON object that lacks the field


class Table(NamedTuple):
    names: list[str]
    columns: list[list[Any]]
    lines: Sequence[int]  # where each row starts in the file
    source: tuple[str, ...]


def fold_name(name: str) -> str:
    """A header without its case or spacing."""
    return " ".join(re.split(r"[\s_\u200b\ufeff-]+", name.casefold())).strip()


def cell_text(value: Any) -> str:
    """A cell as it would be typed: a spreadsheet's 7.0 is 7, and a missing value is empty."""
    if isinstance(value, str):
        return value
    if value is None or value is ABSENT or value != value:
        return ""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, bytes):
        return value.decode()
    if isinstance(value, datetime.date):
        return value.isoformat()
    return json.dumps(value) if isinstance(value, bool) else str(value)


def fold_cell(value: Any) -> str:
    """Equal for cells that differ only in case, in Unicode form or in the spaces round them."""
    return unicodedata.normalize("NFKC", cell_text(value)).strip().casefold()


def to_dataset(
    table: Table, options: ReadOptions, need_labels: bool, classes: Collection[str] | None
) -> Dataset:
    if not table.lines:
        raise ValueError("it holds no documents")
    id_column = _find(table, options.id_column, _ID_NAMES, "--id_column", strict=False)
    label = _find(table, options.label_column, LABEL_NAMES, "--label_column", need_labels)
    texts = [_named(table, name, "--text_column") for name in options.text_column or ()]
    others = [_named(table, x, "--covariate_columns") for x in options.covariate_columns or ()]
    texts = texts or [_find_text(table, taken={id_column, label, *others})]
    if label is None and need_labels:
        label = _find_label(table, taken={id_column, *texts, *others})
    if need_labels and label in others:
        raise ValueError(f"the column {table.names[label]!r} cannot be both label and covariate")
    if label in texts:
        raise ValueError(f"the column {table.names[label]!r} cannot be both text and label")

    parts = [_strings(table, column, required=True) for column in texts]
    documents = parts[0] if len(parts) == 1 else list(map("\n".join, zip(*parts, strict=True)))
    source = [*table.source, "text from " + " + ".join(repr(table.names[i]) for i in texts)]
    labels: list[Any] = [None] * len(documents)
    if label is not None:
        cells = [_label_cell(table, label, row) for row in range(len(documents))]
        plural = fold_name(table.names[label]) in _PLURALS
        labels, separator = read_labels(cells, options.label_separator, plural, classes)
        split = f", split at {separator!r}" if separator else ""
        source.append(f"labels from {table.names[label]!r}{split}")
    ids = None
    if id_column is not None:
        ids = [cell.strip() for cell in _strings(table, id_column)]
        source.append(f"ids from {table.names[id_column]!r}")
    covariates = {table.names[i].strip(): _strings(table, i) for i in others}
    source += [f"a covariate from {name!r}" for name in covariates]
    return Dataset(documents, labels, ids if ids and any(ids) else None, tuple(source), covariates)


def _find(
    table: Table, given: str | None, names: tuple[set[str], ...], flag: str, strict: bool = True
) -> int | None:
    if given is not None:
        return _named(table, given, flag)
    for group in names:
        found = [i for i, name in enumerate(table.names) if fold_name(name) in group]
        if len(found) > 1 and strict:
            raise _ask(table, f"{len(found)} columns could be meant", flag)
        if found:
            return found[0] if len(found) == 1 else None
    return None


def _named(table: Table, given: str, flag: str) -> int:
    found = [i for i, name in enumerate(table.names) if fold_name(name) == fold_name(given)]
    if len(found) == 1:
        return found[0]
    if not found and given.isdecimal() and 1 <= int(given) <= len(table.names):
        return int(given) - 1
    raise _ask(table, f"{len(found) or 'no'} columns are called {given!r}", flag)


def _find_text(table: Table, taken: set[int | None]) -> int:
    """By name, or else the one column that is far longer than the rest."""
    named = _find(table, None, TEXT_NAMES, "--text_column")
    if named is not None and named not in taken:
        return named
    lengths = {
        i: fmean(len(cell_text(cell)) for cell in _sample(column))
        for i, column in enumerate(table.columns)
        if i not in taken
    }
    ranked = sorted(lengths, key=lengths.__getitem__, reverse=True)
    if ranked and all(lengths[ranked[0]] > _PROSE_LEAD * lengths[i] for i in ranked[1:]):
        return ranked[0]
    raise _ask(table, "no column is clearly the text", "--text_column")


def _find_label(table: Table, taken: set[int | None]) -> int:
    """The only other column that holds anything but a count of the rows, if its values repeat."""
    distinct = {
        i: {cell_text(cell) for cell in column}
        for i, column in enumerate(table.columns)
        if i not in taken
    }
    others = [i for i, values in distinct.items() if 1 < len(values) < len(table.lines)]
    if len(others) != 1:
        raise _ask(table, "no column is clearly the labels", "--label_column")
    return others[0]


def _sample(column: list[Any]) -> list[Any]:
    return column[:: max(len(column) // _SAMPLE, 1)]


def _strings(table: Table, column: int, required: bool = False) -> list[str]:
    name = table.names[column]
    for line, cell in zip(table.lines, table.columns[column], strict=True):
        if isinstance(cell, list | dict):
            raise ValueError(f"line {line}: {name!r} holds a {type(cell).__name__}, not text")
        if required and cell is ABSENT:
            raise ValueError(f"line {line}: there is no {name!r}")
    return list(map(cell_text, table.columns[column]))


def _label_cell(table: Table, column: int, row: int) -> str | list[str]:
    cell = table.columns[column][row]
    items = cell if isinstance(cell, list) else [cell]
    if any(isinstance(item, list | dict) for item in items):
        raise ValueError(
            f"line {table.lines[row]}: {table.names[column]!r} holds neither a label nor a list "
            "of labels"
        )
    return list(map(cell_text, cell)) if isinstance(cell, list) else cell_text(cell)


def _ask(table: Table, problem: str, flag: str) -> ValueError:
    listed = ", ".join(f"{i}: {name[:40]!r}" for i, name in enumerate(table.names[:30], 1))
    return ValueError(f"{problem}; give {flag} a name or number from {listed}")
