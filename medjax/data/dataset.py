"""What the reader is told about a file, and what it gives back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from scipy import sparse

from medjax.corpus import Sequences


class ReadOptions(NamedTuple):
    """Each is worked out from the file when None. A column is a name, or a number from 1."""

    format: str | None = None
    encoding: str | None = None
    separator: str | None = None
    sheet: str | None = None
    text_column: Sequence[str] | None = None  # several are joined
    label_column: str | Sequence[str] | None = None  # several must each hold 0 or 1
    id_column: str | None = None
    label_separator: str | None = None  # "none" keeps each cell whole
    labels_file: str | None = None  # a label a line, for formats that hold none
    vocabulary_file: str | None = None  # a word a line, for formats of counts
    covariate_columns: Sequence[str] | None = None  # never worked out
    header: str | None = None  # the number of its line, or "none"
    decimal: str | None = None  # "point" or "comma"
    first_index: int | None = None  # the number of a LIBSVM file's first word, 0 or 1


class Layout(NamedTuple):
    """How a file was read. A model keeps its training file's, to read later files alike."""

    text_columns: Sequence[str] = ()
    label_columns: Sequence[str] = ()
    id_column: str | None = None
    text_was_named: bool = False  # by the user, so that no other column may stand in for it
    n_columns: int | None = None  # for a table with no header, whose columns have only places
    label_separator: str | None = None
    decimal: str | None = None
    first_index: int | None = None


@dataclass(frozen=True, eq=False)
class WordCounts:
    """A count matrix that names its columns, and so is matched to a model word by word."""

    counts: sparse.csr_array
    words: list[str]
    sequences: Sequences | None = None  # the same tokens in order, if that is known

    @property
    def shape(self) -> tuple[int, int]:
        return self.counts.shape


class Column(NamedTuple):
    """One of a table's, as its file holds it, with a cell for each document."""

    name: str
    cells: Any  # a list, or Arrow's array
    is_typed: bool = False  # whether its format tells numbers from text


class Dataset(NamedTuple):
    """Ids and classes are text. A label is None if unknown, and a list if multi-label."""

    documents: Any  # a list of texts, WordCounts or a count matrix
    labels: list[Any]
    ids: list[str] | None = None
    source: tuple[str, ...] = ()  # how the file was read, for the user to check
    covariates: Mapping[str, list[str]] = frozendict()
    rows: Sequence[int] | None = None  # from 1 under any header, counting the empty rows too
    layout: Layout = Layout()
    columns: Sequence[Column] = ()  # all of the table's, to give back; a `subset` has none
    separator: str | None = None  # of its cells, in delimited text

    @property
    def row_numbers(self) -> Sequence[int]:
        """Where each document is in its source."""
        return range(1, len(self.labels) + 1) if self.rows is None else self.rows

    @property
    def texts(self) -> list[str] | None:
        return self.documents if isinstance(self.documents, list) else None

    @property
    def is_labelled(self) -> bool:
        return any(label is not None for label in self.labels)

    def subset(self, rows: Any) -> Dataset:
        if isinstance(self.documents, WordCounts):
            documents: Any = WordCounts(self.documents.counts[rows], self.documents.words)
        else:
            documents = [self.texts[row] for row in rows] if self.texts else self.documents[rows]
        ids = self.ids and [self.ids[row] for row in rows]
        covariates = {name: [cells[row] for row in rows] for name, cells in self.covariates.items()}
        labels, numbers = ([each[row] for row in rows] for each in (self.labels, self.row_numbers))
        return Dataset(documents, labels, ids, self.source, covariates, numbers, self.layout)
