"""Turn labels, label lists or a 0/1 matrix into ±1 tasks, and scores back into the same form."""

from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from scipy import sparse

from medjax.arrays.processes import ProcessGroup
from medjax.corpus import check_table_sizes
from medjax.data.cells import is_missing
from medjax.data.frames import column_names
from medjax.metrics.classification import Comparison

type Form = Literal["single", "lists", "matrix"]
_COLLECTIONS = (list, tuple, set, frozenset, np.ndarray)


@dataclass(frozen=True, eq=False)
class LabelCodec:
    """The classes of a training set, and the form in which its labels came."""

    classes: np.ndarray
    form: Form

    @classmethod
    def learn(cls, y: Any, group: ProcessGroup = ProcessGroup()) -> tuple[LabelCodec, np.ndarray]:
        """Find the classes; also return the [documents, tasks] array of +1, -1 and 0 (unknown)."""
        form, rows, width = _read(y)
        group.agree("the width of their label matrices", width)
        form = "lists" if "lists" in group.gather_json(form) else form
        if form == "matrix":
            group.agree("the names of their label matrices", names := column_names(y))
            classes = np.array(names) if names else np.arange(width)
            rows = [classes[row].tolist() for row in rows]
        else:
            found = group.gather_json(list({label for row in rows for label in row or ()}))
            classes = _as_classes(set().union(*found))
        if len(classes) < (2 if form == "single" else 1):
            raise ValueError(f"training needs at least two classes; y has {len(classes)} class")
        codec = cls(classes, form)
        signs = np.where(codec._indicate(rows), np.int8(1), np.int8(-1))
        signs[[row is None for row in rows]] = 0
        return codec, signs[:, 1:] if codec.is_binary else signs

    @property
    def is_binary(self) -> bool:
        """Two exclusive classes need only one task, whose +1 is the second class."""
        return self.form == "single" and len(self.classes) == 2

    @property
    def is_exclusive(self) -> bool:
        """Whether there are several tasks, of which a document has just one."""
        return self.form == "single" and not self.is_binary

    @property
    def n_tasks(self) -> int:
        return 1 if self.is_binary else len(self.classes)

    def members(self, signs: np.ndarray) -> np.ndarray:
        """Whether each document is in each class."""
        return self.class_scores(signs) > 0

    def class_scores(self, scores: np.ndarray) -> np.ndarray:
        """Widen an array with a column for each task to one with a column for each class."""
        return np.hstack([-scores, scores]) if self.is_binary else scores

    def choose(self, scores: np.ndarray) -> np.ndarray:
        """Whether each class is predicted: the best one, or every positive one if multi-label."""
        if self.form == "single":
            return self.class_scores(scores).argmax(axis=1)[:, None] == np.arange(len(self.classes))
        return scores > 0

    def decode(self, scores: np.ndarray) -> Any:
        chosen = self.choose(scores)
        if self.form == "single":
            return self.classes[chosen.argmax(axis=1)]
        if self.form == "lists":
            return [self.classes[row].tolist() for row in chosen]
        return chosen.astype(int)

    def compare(self, y: Any, scores: np.ndarray) -> Comparison:
        """True and predicted indicators of the labelled documents.

        A label that training never saw gets a column of its own, so it counts as missed.
        """
        form, rows, width = _read(y)
        if len(rows) != len(scores):
            raise ValueError(f"x has {len(scores):,} documents but y has {len(rows):,} labels")
        if form == "matrix":
            if width != len(self.classes):
                raise ValueError(f"y has {width} columns; the model has {len(self.classes)} labels")
            columns = self._of_columns(column_names(y))
            rows = [columns[row].tolist() for row in rows]
        given = {label for row in rows for label in row or ()}
        strangers = sorted(given - set(self.classes.tolist()), key=str)
        labelled = np.flatnonzero([row is not None for row in rows])
        if not labelled.size:
            raise ValueError("no document has a label to score against")
        if given and len(strangers) == len(given):
            raise ValueError(
                f"none of these labels, such as {strangers[0]!r}, is among the model's, "
                f"such as {self.classes.tolist()[0]!r}"
            )
        truth = self._indicate(rows, strangers)
        predicted = np.pad(self.choose(scores), [(0, 0), (0, len(strangers))])
        classes, multi_label = [*self.classes.tolist(), *strangers], self.form != "single"
        return Comparison(truth[labelled], predicted[labelled], labelled, classes, multi_label)

    def compare_targets(self, signs: np.ndarray, scores: np.ndarray) -> Comparison:
        """`compare`, for labels that are already coded and all known."""
        rows, classes = np.arange(len(signs)), self.classes.tolist()
        return Comparison(
            self.members(signs), self.choose(scores), rows, classes, self.form != "single"
        )

    def _of_columns(self, names: list[str] | None) -> np.ndarray:
        """The class of each column of a 0/1 matrix: by name, if the classes have names too."""
        places = {str(label): place for place, label in enumerate(self.classes.tolist())}
        if names and set(names) == places.keys():
            return self.classes[[places[name] for name in names]]
        if names and self.form == "matrix" and self.classes.dtype.kind == "U":
            raise ValueError(f"y's columns, {names}, are not the model's labels, {list(places)}")
        return self.classes

    def _indicate(self, rows: list[Any], strangers: Iterable[Any] = ()) -> np.ndarray:
        columns = {label: i for i, label in enumerate([*self.classes.tolist(), *strangers])}
        check_table_sizes(len(rows), n_words=1, n_topics=1, n_tasks=len(columns))
        indicators = np.zeros((len(rows), len(columns)), bool)
        docs = [doc for doc, row in enumerate(rows) for _ in row or ()]
        indicators[docs, [columns[label] for row in rows for label in row or ()]] = True
        return indicators


def _read(y: Any) -> tuple[Form, list[Any], int]:
    """The form of `y`, each document's labels as a list (None if unknown), and a matrix's width."""
    if sparse.issparse(y):
        return _read_matrix(y)
    if y is None:
        raise ValueError("this model requires y to be passed, but the target y is None")
    y = np.asarray(y) if hasattr(y, "__array__") else y
    if isinstance(y, str | bytes | Mapping | Set) or not isinstance(y, Iterable):
        raise TypeError("y must be a sequence of labels, a sequence of label lists or a 0/1 matrix")
    if isinstance(y, np.ndarray):
        if y.ndim == 2 and y.dtype.kind in "biuf" and (y.shape[1] > 1 or np.isin(y, (0, 1)).all()):
            return _read_matrix(y)
        y = (y[:, 0] if y.shape[1:] == (1,) else y).tolist()
    rows = list(y)
    if not any(isinstance(row, _COLLECTIONS) for row in rows):
        return "single", [None if is_missing(row) else [_plain(row)] for row in rows], 0
    rows = [_as_list(row) for row in rows]
    widths = {len(row or ()) for row in rows}
    if len(widths) == 1 and min(widths) > 1 and all(set(row) <= {0, 1} for row in rows):
        return _read_matrix(np.array(rows))
    return "lists", rows, 0


def _read_matrix(y: Any) -> tuple[Form, list[Any], int]:
    matrix = sparse.csr_array(y, copy=True)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    if (matrix.data != 1).any():
        raise ValueError("a label matrix must hold only 0 and 1")
    columns, bounds = matrix.indices.tolist(), matrix.indptr.tolist()
    rows = [columns[start:end] for start, end in zip(bounds, bounds[1:], strict=False)]
    return "matrix", rows, matrix.shape[1]


def _as_list(row: Any) -> list[Any] | None:
    if isinstance(row, _COLLECTIONS):
        return [_plain(label) for label in row if not is_missing(label)]
    return None if is_missing(row) else [_plain(row)]


def _plain(label: Any) -> Any:
    return label.item() if isinstance(label, np.generic) else label


def _as_classes(labels: set[Any]) -> np.ndarray:
    """Sort the labels into an array, without letting NumPy turn one type into another."""
    if any(isinstance(label, float) and not label.is_integer() for label in labels):
        raise ValueError("y holds fractional numbers, a continuous target; pass class labels")
    types = {type(label) for label in labels}
    if len(types) == 1 and types <= {str, int, float, bool}:
        return np.array(sorted(labels))
    return np.array(sorted(labels, key=lambda label: (type(label).__name__, str(label))), object)
