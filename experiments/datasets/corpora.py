"""The corpora of the experiments, as count matrices that every system is given alike."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
lazy from sklearn.feature_extraction.text import CountVectorizer
lazy from sklearn.preprocessing import LabelEncoder, MultiLabelBinarizer

lazy from medjax.data.dataset import ReadOptions
lazy from medjax.data.files import read_dataset
lazy from medjax.data.labels.values import read_values


class Split(NamedTuple):
    """Labels are class numbers, or a 0/1 matrix for a multi-label corpus."""

    x_train: sparse.csr_array
    y_train: np.ndarray
    x_test: sparse.csr_array
    y_test: np.ndarray
    covariates: dict[str, list[str]] | None = None  # columns, of the training documents

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        sparse.save_npz(folder / "x_train.npz", self.x_train, compressed=False)
        sparse.save_npz(folder / "x_test.npz", self.x_test, compressed=False)
        np.savez(folder / "y.npz", train=self.y_train, test=self.y_test)

    @classmethod
    def load(cls, folder: Path) -> Split:
        x_train, x_test = (sparse.load_npz(folder / f"x_{part}.npz") for part in ("train", "test"))
        with np.load(folder / "y.npz") as y:
            return cls(x_train, y["train"], x_test, y["test"])


class Shape(NamedTuple):
    n_docs: int
    n_words: int
    mean_length: int
    n_labels: int
    longest: int = 0  # if set, the first document has this many tokens


SHAPES = {
    "smoke": Shape(300, 2000, 60, 3),
    "wiki": Shape(1_105_000, 915_420, 61, 20),
    "wiki_tenth": Shape(110_500, 91_542, 61, 20),
    "rcv1": Shape(804_414, 285_483, 122, 103),
    "rcv1_tenth": Shape(80_441, 28_548, 122, 103),
    "one_huge_document": Shape(20_000, 20_000, 30, 20, longest=1_000_000),
    "thousand_labels": Shape(30_000, 50_000, 60, 1000),
}
_TEST_DOCS = 5000


def count_text(folder: Path, target: str | None = None) -> Split:
    """With `target`, the labels are the numbers in that field."""
    train, test = read_texts(folder, target)
    split = count_words(train, test)
    if target:
        return split._replace(y_train=read_values(train[1]), y_test=read_values(test[1]))
    return split


def read_texts(folder: Path, label_column: str | None = None) -> list[tuple[list[str], list]]:
    """The texts and labels of train.jsonl.gz, and of test.jsonl.gz."""
    options = ReadOptions(label_column=label_column)
    parts = (read_dataset(folder / f"{part}.jsonl.gz", options) for part in ("train", "test"))
    return [(part.documents, part.labels) for part in parts]


def read_covariates(folder: Path, fields: list[str]) -> dict[str, list[str]]:
    """Those fields of train.jsonl.gz."""
    options = ReadOptions(covariate_columns=fields)
    return dict(read_dataset(folder / "train.jsonl.gz", options).covariates)


def count_words(train: tuple[list[str], list], test: tuple[list[str], list]) -> Split:
    """Count words of 3 or more letters that are in 2 or more documents, without stop words."""
    counter = CountVectorizer(stop_words="english", token_pattern=r"\b[a-zA-Z]{3,}\b", min_df=2)
    x_train = counter.fit_transform(train[0])
    return encode((x_train, train[1]), (counter.transform(test[0]), test[1]))


def encode(train: tuple[Any, list], test: tuple[Any, list]) -> Split:
    """Number the labels, or make lists of them a matrix."""
    labels = train[1] + test[1]
    encoder = MultiLabelBinarizer() if isinstance(labels[0], list) else LabelEncoder()
    y = encoder.fit_transform(labels)
    y_train, y_test = np.split(y.astype(np.int8) if y.ndim == 2 else y, [len(train[1])])
    return Split(sparse.csr_array(train[0]), y_train, sparse.csr_array(test[0]), y_test)


def synthesize(shape: Shape, seed: int = 0) -> Split:
    """Zipf words and planted topics: half of a document is its label's topic, half another.

    Two words in five follow Zipf's law. The rest follow it from their topic's own first word.
    """
    rng = np.random.default_rng(seed)
    n_docs = shape.n_docs + _TEST_DOCS
    labels = rng.integers(shape.n_labels, size=n_docs)
    topics = np.column_stack([labels, shape.n_labels + rng.integers(100, size=n_docs)])
    turns = rng.integers(shape.n_words, size=shape.n_labels + 100)
    lengths = 1 + rng.negative_binomial(4, 4 / (shape.mean_length + 3), n_docs)
    lengths[0] = shape.longest or lengths[0]
    parts = []
    for docs in np.array_split(np.arange(n_docs), -(-n_docs // 50_000)):
        rows = np.repeat(np.arange(len(docs), dtype=np.int32), lengths[docs])
        turn = turns[topics[docs[rows], rng.integers(2, size=len(rows))]]
        ranks = (shape.n_words ** rng.random(len(rows))).astype(np.int64) - 1
        words = np.where(rng.random(len(rows)) < 0.4, ranks, (ranks + turn) % shape.n_words)
        entries = (np.ones(len(rows), np.int32), (rows, words.astype(np.int32)))
        parts.append(sparse.csr_array(entries, shape=(len(docs), shape.n_words)))
    counts, cut = sparse.vstack(parts, format="csr"), shape.n_docs
    return Split(counts[:cut], labels[:cut], counts[cut:], labels[cut:])
