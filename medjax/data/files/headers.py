"""Find the header in a grid of cells, and so make a table of it.

A row is left out only as a header or as a title above one. Unless it has a name that we know, that
is a guess, and a warning quotes the row.
"""

import re
import warnings
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from medjax.data.cells import fold_name
from medjax.data.dataset import Layout, ReadOptions
from medjax.data.files.names import is_known_name
from medjax.data.files.tables import Table, unnamed
from medjax.data.labels.spelling import label_key
from medjax.data.labels.values import UNKNOWN

HEAD = 200  # rows that decide the layout
_DEEPEST_HEADER, _LONGEST_TITLE, _FEW_ROWS = 30, 5, 20  # rows
_LONGEST_NAME, _MOST_NAME_WORDS = 40, 4
_UNUSUAL = 0.05  # of the rows
_DIGITS = re.compile(r"[-+]?\d[\d.,]*")
_PANDAS_UNNAMED = re.compile(r"Unnamed: \d+")


class Record(NamedTuple):
    """A row that is not empty."""

    line: int  # on which it starts
    row: int  # as a spreadsheet would number it
    cells: list[str]


class Hints(NamedTuple):
    """What is known of a header before the file is read. Names are folded."""

    file: str = ""
    line: str | None = None  # `ReadOptions.header`
    given: frozenset[str] = frozenset()  # by the user
    expected: frozenset[str] = frozenset()  # those, and the names in a model's training file

    @classmethod
    def of(cls, file: object, options: ReadOptions, layout: Layout = Layout()) -> Hints:
        if not (options.header in (None, "none") or str(options.header).isdecimal()):
            raise ValueError(f"--header must be a line's number, or none; got {options.header!r}")
        labels = options.label_column or ()
        labels = [labels, *labels.split(",")] if isinstance(labels, str) else labels
        given = _folded(
            [*(options.text_column or ()), *labels, *(options.covariate_columns or ())]
            + [options.id_column or ""]
        )
        expected = given | _folded([*layout.text_columns, *layout.label_columns])
        return cls(str(file), options.header, given, expected)


def n_filled(cells: Iterable[str]) -> int:
    return sum(bool(cell) and not cell.isspace() for cell in cells)


def to_table(records: list[Record], hints: Hints, separator: str | None = None) -> Table:
    """`separator` is None for a sheet, in which no cell can have slipped into the next column."""
    if not records:
        return Table([], [], [], [])
    header = _find_header(records, hints)
    start = _first_data(records, header, hints)
    title = [record for record in records[:start] if record is not header]
    if title:
        more = f" of {len(title)} rows" * (len(title) > 1)
        _warn(hints, title[0], f"is left out, as a title{more}; if it is not one, give --header")
    rows = [record for record in records[start:] if record is not header]
    if not (header or hints.line) and rows[1:] and len(rows[0].cells) < len(rows[-1].cells):
        _warn(hints, rows[0], "has too few cells, and is read as a document; if a title, delete it")
    source = [f"header on line {header.line}" if header else "no header"]
    if header and n_filled(header.cells) > 1:  # In one column, it may be an answer.
        n_rows, rows = len(rows), [record for record in rows if record.cells != header.cells]
        source += [f"{n_rows - len(rows):,} repeats of it left out"] * (len(rows) < n_rows)
    names, columns = _columns(header, rows, separator)
    above = records[start - 1].row if start else 0
    if title and not header:
        above = rows[0].row - 1
    lines, numbers = [record.line for record in rows], [record.row - above for record in rows]
    return Table(names, columns, lines, numbers, tuple(source), separator)


def named_header(records: list[Record], hints: Hints) -> Record | None:
    """The first row of several cells that has a name we know, and is not a row of data."""
    most_above = 0
    for index, record in enumerate(records[:_DEEPEST_HEADER]):
        width = n_filled(record.cells)
        n_known = sum(is_known_name(cell, hints.expected) for cell in record.cells)
        if width > 1 and n_known:
            is_given = any(fold_name(cell) in hints.given for cell in record.cells)
            is_sure = n_known > 1 or is_given
            is_on_top = most_above < width
            if is_on_top and (is_given or n_known == width):
                return record
            below = records[index + 1 : index + 10 * HEAD]
            # Among a few rows, a label such as "question" need not recur.
            is_telling = _could_be_names(record) or len(below) >= _FEW_ROWS
            is_unlike = is_telling and not _shares_a_form(record, below[:HEAD])
            is_plausible = is_sure or (is_on_top and is_unlike)
            if is_plausible and not _recurs(record, below):
                return record
        most_above = max(most_above, width)
    return None


def column_header(records: list[Record], hints: Hints) -> Record | None:
    """The header of a single column: a known name on top, or under a title and an empty row."""
    for record in records[:_DEEPEST_HEADER]:
        if fold_name("".join(record.cells)) in hints.given:
            return record
    head = records[: _LONGEST_TITLE + 1]
    set_apart = [
        record
        for above, record, below in zip(head, head[1:], head[2:], strict=False)
        if above.row + 1 < record.row == below.row - 1
    ]
    candidates = [*set_apart[:1], *records[:1]]
    return next((x for x in candidates if is_known_name("".join(x.cells), hints.expected)), None)


def is_one_column(records: list[Record]) -> bool:
    return all(n_filled(record.cells) == 1 for record in records[:HEAD])


def _find_header(records: list[Record], hints: Hints) -> Record | None:
    if hints.line == "none":
        return None
    if hints.line:
        if found := [record for record in records if record.line == int(hints.line)]:
            return found[0]
        raise ValueError(f"no row starts on line {hints.line}; give another --header")
    if is_one_column(records):
        if header := column_header(records, hints):
            return header
        known = [x for x in records[:_LONGEST_TITLE] if is_known_name("".join(x.cells))]
        doubtful = known[0] if known else records[0]
        if known or _stands_out(doubtful, records[1:HEAD]):
            _warn_kept(hints, doubtful)
        return None
    if header := named_header(records, hints):
        n_known = sum(is_known_name(cell, hints.expected) for cell in header.cells)
        if n_known == 1 and not _could_be_names(header):
            _warn_taken(hints, header)
        return header
    return _guessed_header(records, hints)


def _guessed_header(records: list[Record], hints: Hints) -> Record | None:
    """The header of several columns whose names we do not know."""
    top, index = records[0], _first_of_several_cells(records)
    if [record.cells[0] for record in records[:3]] == ["", "0", "1"]:  # over pandas' index
        return top
    first, below = records[index], records[index + 1 : index + 10 * HEAD]
    if index <= _LONGEST_TITLE and not (
        _recurs(first, below) or _shares_a_form(first, below[:HEAD])
    ):
        if _heads_columns(first, below):
            _warn_taken(hints, first)
            return first
        if _stands_out(first, below[:HEAD]):
            _warn_kept(hints, first)
    is_one_name = index == 1 and is_known_name("".join(top.cells), hints.expected)
    if is_one_name and len(top.cells) == len(first.cells) and first.row == top.row + 1:
        _warn_taken(hints, top)
        return top
    return None


def _first_of_several_cells(records: list[Record]) -> int:
    return next(i for i, record in enumerate(records) if n_filled(record.cells) > 1)


def _first_data(records: list[Record], header: Record | None, hints: Hints) -> int:
    """The place of the first record that is neither title nor header."""
    if header is None:
        if hints.line or is_one_column(records):
            return 0
        index = _first_of_several_cells(records)
        is_set_apart = (
            0 < index <= _LONGEST_TITLE and records[index].row > records[index - 1].row + 1
        )
        return index if is_set_apart else 0
    index = records.index(header)
    width = n_filled(header.cells)
    if hints.line or width == 1:
        return index + 1
    # Sorting a sheet can leave its header among the rows.
    full = [i for i in range(index) if n_filled(records[i].cells) >= width]
    if len(full) <= _LONGEST_TITLE:
        full = [i for i in full if _recurs(records[i], records[index + 1 :][: 10 * HEAD])]
    return min(full, default=index + 1)


def _columns(
    header: Record | None, rows: list[Record], separator: str | None
) -> tuple[list[str], list[list[str]]]:
    """The names and the cells, without any empty columns on the right."""
    if header:
        model = header
        names = ["" if _PANDAS_UNNAMED.fullmatch(x) else x.strip() for x in header.cells]
        needed = max((i + 1 for i, name in enumerate(names) if name), default=1)
    else:
        needed = Counter(len(record.cells) for record in rows[:HEAD]).most_common(1)[0][0]
        model = next(record for record in rows if len(record.cells) == needed)
        names = [""] * needed
    for line, _, cells in rows:
        if len(cells) == len(names):
            continue
        # With no header to go by, a row on top that lacks its last cells is still a row.
        is_short = len(cells) < needed and (header or line > model.line)
        if is_short or n_filled(cells[len(names) :]):
            raise ValueError(
                f"line {line}: {len(cells)} cells where line {model.line} has {needed}; put "
                f"quotes round any text that holds {separator!r} or a line break, or give "
                "--separator or --header"
            )
        cells += [""] * (len(names) - len(cells))
    columns = [[record.cells[i] for record in rows] for i in range(len(names))]
    while len(names) > 1 and not names[-1] and not n_filled(columns[-1]):
        del names[-1], columns[-1]
    return [name or unnamed(i) for i, name in enumerate(names)], columns


def _recurs(record: Record, below: list[Record]) -> bool:
    """Whether one of its cells comes again in its column, as a label does and a name does not."""
    own = [_key(cell) for cell in record.cells]
    return any(
        key and key == _key(cell) and other.cells != record.cells
        for other in below
        for key, cell in zip(own, other.cells, strict=False)
    )


def _shares_a_form(record: Record, below: list[Record]) -> bool:
    """Whether it has a number, date or id over others of the same form."""
    return any(
        _DIGITS.search(cell) and _form(cell) in map(_form, column)
        for cell, column in zip(record.cells, _filled_columns(record, below), strict=True)
    )


def _heads_columns(record: Record, below: list[Record]) -> bool:
    """Whether it is unlike a column of numbers or ids under it, or of a few repeated labels."""
    is_over_labels = False
    tallies = [Counter(column) for column in _filled_columns(record, below)]
    for cell, tally in zip(record.cells, tallies, strict=True):
        if tally and _key(cell) not in UNKNOWN:
            forms = set(map(_form, tally))
            if len(forms) == 1 and "0" in forms.pop():
                return True
            is_over_labels |= 2 * len(tally) <= tally.total()
    # Where labels are rare and texts are short, other rows would pass for a header too.
    alike = [
        other
        for other in below
        if _could_be_names(other)
        and all(tally[cell] <= 1 for cell, tally in zip(other.cells, tallies, strict=False))
    ]
    return is_over_labels and _could_be_names(record) and len(alike) <= _UNUSUAL * len(below)


def _stands_out(record: Record, below: list[Record]) -> bool:
    """Whether it could be names, or is a question, where few other rows could or are."""
    return bool(below) and any(
        test(record) and sum(map(test, below)) <= _UNUSUAL * len(below)
        for test in (_could_be_names, lambda x: "".join(x.cells).rstrip().endswith("?"))
    )


def _could_be_names(record: Record) -> bool:
    return all(
        len(cell) <= _LONGEST_NAME
        and len(cell.split()) <= _MOST_NAME_WORDS
        and not cell.strip().isdecimal()
        and not cell.rstrip().endswith("!")
        for cell in record.cells
    )


def _filled_columns(record: Record, below: list[Record]) -> list[list[str]]:
    return [
        [other.cells[i] for other in below if n_filled(other.cells[i : i + 1])]
        for i in range(len(record.cells))
    ]


def _key(cell: str) -> str:
    return label_key(cell.strip()).casefold() if len(cell) <= _LONGEST_NAME else cell


def _form(cell: str) -> str:
    return _DIGITS.sub("0", cell.strip()[:_LONGEST_NAME])


def _folded(names: Sequence[str]) -> frozenset[str]:
    return frozenset(fold_name(name) for name in names if name and not name.isdecimal())


def _warn_taken(hints: Hints, record: Record) -> None:
    _warn(hints, record, "is taken for the header; if it is a document, give --header=none")


def _warn_kept(hints: Hints, record: Record) -> None:
    _warn(hints, record, f"is read as a document; if it is the header, give --header={record.line}")


def _warn(hints: Hints, record: Record, what: str) -> None:
    quoted = ", ".join(cell for cell in record.cells if cell.strip())
    warnings.warn(f"{hints.file}, line {record.line}: {quoted[:60]!r} {what}", stacklevel=2)
