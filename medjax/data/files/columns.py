"""Find the text, the labels and the ids among a table's columns."""

import re
import warnings
from collections.abc import Container, Sequence
from statistics import fmean
from typing import Any, NamedTuple

from medjax.data.cells import ABSENT, cell_text, fold_name
from medjax.data.dataset import Dataset, Layout, ReadOptions
from medjax.data.files.headers import n_filled
from medjax.data.files.names import ID_NAMES, LABEL_NAMES, TEXT_NAMES, is_id_name
from medjax.data.files.tables import Table
from medjax.data.labels.cells import Cell
from medjax.data.labels.spelling import label_key

_PROSE_LEAD = 3  # times longer than any other column
_SAMPLE = 2000
_FULL = 0.9  # An unnamed column that is filled this often is no spill.
_TICKS = {"1", "true", "yes", "y", "x"}
_BLANKS = {"0", "false", "no", "n", ""}
_TIME = re.compile(r"\d{1,6}[-/.]\d\d?[-/.]\d{1,4}(?:[T ][\d:.+ APMUTCZ-]*)?")


class Choice(NamedTuple):
    """The places of the columns to read."""

    texts: list[int]
    labels: list[int]  # one, none, or a column of 0 and 1 for each label
    id: int | None
    covariates: list[int]


def choose(table: Table, options: ReadOptions, trained: Layout, need_labels: bool) -> Choice:
    """By the options; else as in a model's training file; else by names; else by what they hold."""
    covariates = [_named(table, x, "--covariate_columns") for x in options.covariate_columns or ()]
    texts = [_named(table, name, "--text_column") for name in options.text_column or ()]
    if trained.n_columns and not trained.text_was_named:  # A place alone says little of a column.
        texts = texts or [_find_text(table, taken=set(covariates))]
    texts = texts or _as_trained(table, trained.text_columns, trained)
    labels = _given_labels(table, options.label_column)
    labels = labels or _as_trained(table, trained.label_columns, trained, taken=texts)
    labels = labels or _by_name(
        table, LABEL_NAMES, "--label_column" if need_labels else None, texts
    )
    if options.id_column:
        ids = [_named(table, options.id_column, "--id_column")]
    else:
        ids = _as_trained(table, [trained.id_column or ""], trained) or _find_id(
            table, {*texts, *labels}
        )
    texts = texts or [_stand_in_text(table, {*ids, *labels, *covariates}, trained)]
    if need_labels and not labels:
        labels = _find_labels(table, taken={*ids, *texts, *covariates})
    for others, role in ((texts, "text"), (covariates if need_labels else [], "covariate")):
        if both := set(labels) & set(others):
            raise ValueError(
                f"the column {table.names[min(both)]!r} cannot be both {role} and label"
            )
    return Choice(texts, labels, ids[0] if ids else None, covariates)


def extract(table: Table, choice: Choice, options: ReadOptions) -> Dataset:
    """Its labels are still cells, for `labels.cells` to read."""
    parts = [_strings(table, column, required=True) for column in choice.texts]
    text_names, label_names = ([table.names[i] for i in each] for each in choice[:2])
    source = [*table.source, "text from " + " + ".join(map(repr, text_names))]
    if spills := _spills(table, choice):
        last = parts[choice.texts.index(max(choice.texts))]
        for row, rest in spills.items():
            last[row] += rest
        source[-1] += f", with the unnamed cells on its right in {len(spills):,} rows"
    documents = parts[0] if len(parts) == 1 else list(map("\n".join, zip(*parts, strict=True)))
    source += ["labels from " + ", ".join(map(repr, label_names))] * bool(label_names)
    ids, id_name = [], None
    if choice.id is not None:
        ids, id_name = [x.strip() for x in _strings(table, choice.id)], table.names[choice.id]
        source.append(f"ids from {id_name!r}")
    covariates = {table.names[i].strip(): _strings(table, i) for i in choice.covariates}
    source += [f"a covariate from {name!r}" for name in covariates]
    n_columns = None if table.has_header else len(table.names)
    layout = Layout(text_names, label_names, id_name, bool(options.text_column), n_columns)
    cells = _label_cells(table, choice.labels)
    return Dataset(
        documents,
        cells,
        ids if any(ids) else None,
        tuple(source),
        covariates,
        table.rows,
        layout,
        table.as_saved(),
        table.separator,
    )


def _places(table: Table, name: str) -> list[int]:
    exact = [i for i, each in enumerate(table.names) if each == name]
    return exact or [i for i, each in enumerate(table.names) if fold_name(each) == fold_name(name)]


def _free(table: Table, taken: Container[int]) -> list[int]:
    """The columns that may still be chosen unasked."""
    return [i for i in range(len(table.names)) if i not in taken and i not in table.hidden]


def _named(table: Table, given: str, flag: str) -> int:
    found = _places(table, given)
    if len(found) == 1:
        return found[0]
    if not found and given.isdecimal() and 1 <= int(given) <= len(table.names):
        return int(given) - 1
    raise _ask(table, f"{len(found) or 'no'} columns are called {given!r}", flag)


def _given_labels(table: Table, given: str | Sequence[str] | None) -> list[int]:
    """A name may hold a comma."""
    each = [given] if isinstance(given, str) else given or ()
    names = [part for x in each for part in ([x] if _places(table, x) else x.split(","))]
    return list(dict.fromkeys(_named(table, name, "--label_column") for name in names))


def _as_trained(
    table: Table, names: Sequence[str], trained: Layout, taken: Container[int] = ()
) -> list[int]:
    """The places of these columns of the training file, if this table has them all."""
    if trained.n_columns not in (None, len(table.names)):
        return []
    found = [_places(table, name) for name in names]
    is_whole = all(len(places) == 1 and places[0] not in taken for places in found)
    return [places[0] for places in found] if is_whole else []


def _by_name(
    table: Table, groups: tuple[set[str], ...], flag: str | None = None, taken: Container[int] = ()
) -> list[int]:
    """The one column with such a name, or none. Given a `flag`, several are an error."""
    for group in groups:
        found = [i for i in _free(table, taken) if fold_name(table.names[i]) in group]
        if len(found) > 1 and flag:
            raise _ask(table, f"{len(found)} columns could be meant", flag)
        if found:
            return found if len(found) == 1 else []
    return []


def _find_id(table: Table, taken: set[int]) -> list[int]:
    """By name. Of Review ID and Customer ID, it is the first whose cells all differ."""
    if named := _by_name(table, ID_NAMES):
        return named
    for column in _free(table, taken):
        if is_id_name(table.names[column]):
            cells = [text for cell in table.columns[column] if (text := cell_text(cell).strip())]
            if len(set(cells)) == len(cells) >= _FULL * len(table.lines):
                return [column]
    return []


def _stand_in_text(table: Table, taken: set[int], trained: Layout) -> int:
    """The text of a table that lacks the columns which a model was trained on, if there is one."""
    wanted = " + ".join(map(repr, trained.text_columns))
    if trained.text_was_named:
        rest = _free(table, taken)
        found = _by_name(table, TEXT_NAMES[:1]) or rest
        in_part = trained.n_columns is None and any(_places(table, x) for x in trained.text_columns)
        if in_part or len(found) != 1:
            raise _ask(table, f"the model was trained on {wanted}, which it lacks", "--text_column")
        column = found[0]
    else:
        column = _find_text(table, taken)
    if wanted and (trained.text_was_named or len(table.names) > 1):
        message = f"the model was trained on {wanted}; {table.names[column]!r} is read in its place"
        warnings.warn(message, stacklevel=2)
    return column


def _find_text(table: Table, taken: set[int]) -> int:
    """By name, or else the one column that is far longer than the rest."""
    if named := _by_name(table, TEXT_NAMES, "--text_column", taken):
        return named[0]
    lengths = {
        i: fmean(len(cell) if _could_be_prose(cell) else 0 for cell in _sample(table.columns[i]))
        for i in _free(table, taken)
    }
    ranked = sorted(lengths, key=lengths.__getitem__, reverse=True)
    ranked = ranked[:1] + [i for i in ranked[1:] if i < ranked[0] or not _could_be_spill(table, i)]
    if ranked and all(lengths[ranked[0]] > _PROSE_LEAD * lengths[i] for i in ranked[1:]):
        return ranked[0]
    raise _ask(table, "no column is clearly the text", "--text_column")


def _find_labels(table: Table, taken: set[int]) -> list[int]:
    """The only other column whose values repeat; or several, if each holds 0 and 1."""
    others = _free(table, taken)
    distinct = {i: set(map(cell_text, table.columns[i])) for i in others}
    found = [i for i in others if 1 < len(distinct[i]) < len(table.lines)]
    found = [i for i in found if not all(map(_TIME.fullmatch, distinct[i] - {""}))]
    found = [i for i in found if not _could_be_spill(table, i)] or found
    ticked = [i for i in others if any(distinct[i]) and _holds_ticks(distinct[i])]
    if len(found) > 1 and set(found) <= set(ticked) and table.has_header:
        return ticked
    if len(found) != 1:
        raise _ask(table, "no column is clearly the labels", "--label_column")
    return found


def _could_be_prose(cell: Any) -> bool:
    return isinstance(cell, str) and not _TIME.fullmatch(cell)


def _could_be_spill(table: Table, column: int) -> bool:
    if not (table.separator and table.is_unnamed(column)):
        return False
    return n_filled(table.columns[column]) < _FULL * len(table.lines)


def _spills(table: Table, choice: Choice) -> dict[int, str]:
    """By row, the end of a text that unquoted separators pushed into unnamed columns."""
    used = max(*choice.texts, *choice.labels, *choice.covariates, choice.id or 0)
    start = len(table.names)
    while start > used + 1 and _could_be_spill(table, start - 1):
        start -= 1
    separator, rest = table.separator or "", zip(*table.columns[start:], strict=True)
    spills = {row: cells for row, cells in enumerate(rest) if n_filled(cells)}
    # With no header, a first column of text may be followed by a few labels.
    if start - 1 == max(choice.texts) and (table.has_header or start > 1):
        return {row: separator.join(["", *x]).rstrip(separator) for row, x in spills.items()}
    if spills and table.has_header:
        raise ValueError(
            f"line {table.lines[min(spills)]}: it has cells past the last named column; put quotes "
            f"round any text that holds {separator!r}, or name that column"
        )
    return {}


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


def _label_cells(table: Table, columns: list[int]) -> list[Cell]:
    if len(columns) > 1:
        return _ticked_labels(table, columns)
    if not columns:
        return [""] * len(table.lines)
    cells: list[Cell] = []
    for line, cell in zip(table.lines, table.columns[columns[0]], strict=True):
        items = cell if isinstance(cell, list) else [cell]
        if any(isinstance(item, list | dict) for item in items):
            name = table.names[columns[0]]
            raise ValueError(f"line {line}: {name!r} holds neither a label nor a list of labels")
        cells.append(tuple(map(cell_text, cell)) if isinstance(cell, list) else cell_text(cell))
    return cells


def _ticked_labels(table: Table, columns: list[int]) -> list[Cell]:
    """Each row's labels are the names of its columns that hold a 1."""
    names, strings = [table.names[i] for i in columns], [_strings(table, i) for i in columns]
    marks = {cell: _mark(cell) for cell in set().union(*strings)}
    # Among rows that are filled in with 0s, a blank one has not been labelled yet.
    has_zeros = bool(set(marks.values()) & (_BLANKS - {""}))
    cells: list[Cell] = []
    for line, *row in zip(table.lines, *strings, strict=True):
        row = [marks[cell] for cell in row]
        if odd := [
            name for name, x in zip(names, row, strict=True) if x not in _TICKS and x not in _BLANKS
        ]:
            raise ValueError(
                f"line {line}: {odd[0]!r} is neither 0 nor 1, as each of several label columns "
                "must be; mend it, or give one --label_column"
            )
        ticked = tuple(name for name, mark in zip(names, row, strict=True) if mark in _TICKS)
        cells.append(ticked if any(row) or not has_zeros else "")
    return cells


def _mark(cell: str) -> str:
    return label_key(cell.strip()).casefold()


def _holds_ticks(cells: set[str]) -> bool:
    return all(mark in _TICKS or mark in _BLANKS for mark in map(_mark, cells))


def _ask(table: Table, problem: str, flag: str) -> ValueError:
    shown = table.names if table.has_header else [cell_text(cells[0]) for cells in table.columns]
    listed = ", ".join(f"{i}: {name[:40]!r}" for i, name in enumerate(shown[:30], 1))
    return ValueError(
        f"{problem}; give {flag} a {'name or ' * table.has_header}number from {listed}"
    )
