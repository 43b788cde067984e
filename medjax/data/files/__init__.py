"""The one reader: any files in, and one set of documents out."""

import contextlib
import os
import re
import warnings
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import chain
from pathlib import Path

import numpy as np

from medjax.arrays.processes import ProcessGroup
from medjax.data import covariates
from medjax.data.cells import fold_name
from medjax.data.dataset import Column, Dataset, Layout, ReadOptions
from medjax.data.files import columns, folders
from medjax.data.files.decoding import read_lines
from medjax.data.files.formats import read_file
from medjax.data.files.names import PLURALS
from medjax.data.files.records import arrow_cells
from medjax.data.files.tables import Table
from medjax.data.labels.cells import as_classes, read_labels
from medjax.data.labels.values import decimal_mark, read_values
from medjax.paths import PathLike, as_path

type _Part = tuple[Path, Table | Dataset]

_TOTAL = re.compile(r"((grand )?totals?|sum)?:?", re.IGNORECASE)


def read_dataset(
    path: PathLike | Sequence[PathLike],
    options: ReadOptions = ReadOptions(),
    need_labels: bool = False,
    classes: Collection[str] | None = None,
    *,
    trained: Layout | None = None,
    numeric: bool = False,
    group: ProcessGroup = ProcessGroup(),
) -> Dataset:
    """Read documents, with any labels and ids, from files or folders.

    Args:
        path: a file or folder, or several, which are read as one.
        options: what should not be worked out from them.
        need_labels: whether it is an error to find none.
        classes: the labels of the model that they are for, which say how to spell and split theirs.
        trained: that model's `layout_`, to read the same columns as in training.
        numeric: whether the labels are numbers, for a regression.
        group: the processes that read the other files, and must read their labels alike.
    """
    paths = [as_path(x) for x in ([path] if isinstance(path, str | os.PathLike) else path)]
    trained = trained or Layout()
    parts = [part for each in paths for part in _read_parts(each, options, trained)]
    with naming(paths[0] if len(paths) == 1 else f"{paths[0]} and {len(paths) - 1} more", parts):
        in_table = need_labels and not options.labels_file
        data = _joined(_datasets(parts, options, trained, in_table))
        if options.labels_file:
            data = _with_labels_file(data, options)
        if numeric:
            data = _with_numbers(data, options, trained, group)
        else:
            data = _with_classes(data, options, trained, classes, group)
        if options.covariate_columns and not data.covariates:
            raise ValueError("it has no columns; put the texts and covariates in one table")
        if need_labels and not any(group.gather_json(data.is_labelled)):
            raise ValueError("it has no labels; fill a column with them, or give --labels_file")
        if options.decimal:
            data = data._replace(covariates=covariates.with_mark(data.covariates, options.decimal))
    return data


@contextlib.contextmanager
def naming(file: object, parts: Sequence[_Part] = ()) -> Iterator[None]:
    """Put the file's name before any message that has neither it nor that of one of its `parts`."""
    try:
        yield
    except ValueError as error:
        message = str(error)
        if message.startswith((str(file), *(str(path) for path, _ in parts))):
            raise
        raise ValueError(f"{file}{',' if message[:4] == 'line' else ':'} {message}") from None


def _read_parts(path: Path, options: ReadOptions, trained: Layout) -> list[_Part]:
    with naming(path):
        if not path.is_dir():
            return [(path, read_file(path, options, trained))]
        files = folders.files_in(path)
        if not folders.are_parts(path, files):
            return [(path, folders.read_documents(path, files, options.encoding))]
    parts = [part for file in files for part in _read_parts(file, options, trained)]
    return [
        (file, folders.with_partitions(x, file.relative_to(path)) if isinstance(x, Table) else x)
        for file, x in parts
    ]


def _datasets(
    parts: list[_Part], options: ReadOptions, trained: Layout, need_labels: bool
) -> list[Dataset]:
    """The columns of tables that have the same names are chosen once, from all their rows."""
    found = {i: x for i, (_, x) in enumerate(parts) if isinstance(x, Dataset) and x.labels}
    tables = {i: x for i, (_, x) in enumerate(parts) if isinstance(x, Table) and x.lines}
    groups: dict[tuple[str, ...], list[int]] = defaultdict(list)
    for i, table in tables.items():
        first = next(iter(tables.values()))
        if not table.has_header and len(table.names) == len(first.names):
            tables[i] = table._replace(names=first.names)  # A file that was cut has one header.
        groups[tuple(map(fold_name, tables[i].names))].append(i)
    for alike in groups.values():
        with naming(parts[alike[0]][0]):
            choice = columns.choose(
                _stacked([tables[i] for i in alike]), options, trained, need_labels
            )
        for i in alike:
            with naming(parts[i][0]):
                found[i] = columns.extract(tables[i], choice, options)
    return [found[i] for i in sorted(found)]


def _stacked(tables: list[Table]) -> Table:
    if len(tables) == 1:
        return tables[0]
    cells = [list(chain(*each)) for each in zip(*(x.columns for x in tables), strict=True)]
    return tables[0]._replace(columns=cells, lines=list(chain(*(x.lines for x in tables))))


def _joined(parts: list[Dataset]) -> Dataset:
    if not parts:
        raise ValueError("it holds no documents")
    if len(parts) == 1:
        return parts[0]
    if any(part.texts is None for part in parts):
        raise ValueError("several files must all be of text; join files of counts into one")
    if len({len(part.covariates) for part in parts}) > 1:
        raise ValueError("only some of the files have the covariates' columns")
    rows: list[int] = []
    for part in parts:
        above = rows[-1] if rows else 0
        rows += [above + row for row in part.row_numbers]
    ids = [name for part in parts for name in part.ids or ()]
    cells = zip(*(part.covariates.values() for part in parts), strict=True)
    return Dataset(
        [text for part in parts for text in part.documents],
        [label for part in parts for label in part.labels],
        ids if len(ids) == len(rows) else None,
        (f"{len(parts)} files", *dict.fromkeys(note for part in parts for note in part.source)),
        {name: list(chain(*each)) for name, each in zip(parts[0].covariates, cells, strict=True)},
        rows,
        parts[0].layout,
        _joined_columns(parts),
        parts[0].separator,
    )


def _joined_columns(parts: list[Dataset]) -> list[Column]:
    """By name, and empty where a file lacks one. A file that is no table has just its text."""
    if not any(part.columns for part in parts):
        return []
    joined: dict[tuple[str, int], Column] = {}
    n_docs, start = sum(len(part.labels) for part in parts), 0
    for part in parts:
        repeats: Counter[str] = Counter()
        for name, cells, is_typed in part.columns or [Column("text", part.documents)]:
            repeats[folded := fold_name(name)] += 1
            if (key := (folded, repeats[folded])) not in joined:
                joined[key] = Column(name, [None] * n_docs)
            cells = cells if isinstance(cells, list) else arrow_cells(cells, with_times=True)
            joined[key].cells[start : start + len(cells)] = cells
            joined[key] = joined[key]._replace(is_typed=is_typed or joined[key].is_typed)
        start += len(part.labels)
    return list(joined.values())


def _with_labels_file(data: Dataset, options: ReadOptions) -> Dataset:
    cells = read_lines(options.labels_file or "", options.encoding)
    if len(cells) == data.row_numbers[-1]:  # Its lines may go with the source's empty rows too.
        cells = [cells[row - 1] for row in data.row_numbers]
    if len(cells) != len(data.labels):
        raise ValueError(
            f"it holds {len(data.labels):,} documents, but {options.labels_file} has "
            f"{len(cells):,} lines; give a line for each, with no header"
        )
    source = (*data.source, f"labels from {options.labels_file}")
    return data._replace(labels=cells, source=source, layout=data.layout._replace(label_columns=()))


def _with_classes(
    data: Dataset,
    options: ReadOptions,
    trained: Layout,
    classes: Collection[str] | None,
    group: ProcessGroup,
) -> Dataset:
    names, separator = data.layout.label_columns, options.label_separator
    cells = as_classes(data.labels, group) if len(names) > 1 else data.labels
    if len(names) != 1 and not options.labels_file:
        separator = "none"  # The format has already split them.
    elif not separator and trained.label_separator:
        is_used = any(trained.label_separator in cell for cell in cells)
        separator = trained.label_separator if any(group.gather_json(is_used)) else None
    plural = not names or fold_name(names[0]) in PLURALS
    labels, separator = read_labels(cells, separator, plural, classes, group)
    source = data.source + (f"labels split at {separator!r}",) * bool(separator)
    layout = data.layout._replace(label_separator=separator)
    return data._replace(labels=labels, source=source, layout=layout)


def _with_numbers(
    data: Dataset, options: ReadOptions, trained: Layout, group: ProcessGroup
) -> Dataset:
    decimal = options.decimal or decimal_mark(data.labels, trained.decimal, group)
    values = read_values(data.labels, decimal)
    labels = [None if np.isnan(value) else value for value in values.tolist()]
    data = data._replace(labels=labels, layout=data.layout._replace(decimal=decimal))
    is_total = len(labels) > 2 and data.texts and _TOTAL.fullmatch(data.texts[-1].strip())
    if is_total and np.isclose(values[-1], np.nansum(values[:-1]), rtol=1e-3):
        warnings.warn("the last row is left out, as the total of the others", stacklevel=3)
        return data.subset(range(len(labels) - 1))
    return data
