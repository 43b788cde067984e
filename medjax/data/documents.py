"""Turn raw texts, token lists or a count matrix into counts over one vocabulary."""

import itertools
import warnings
from collections.abc import Iterable, Mapping, Sequence, Set
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from medjax.arrays.processes import ProcessGroup
from medjax.corpus import Sequences, as_counts, doc_frequencies
from medjax.data import frames
from medjax.data.cells import is_missing
from medjax.data.copies import find_copies
from medjax.data.dataset import WordCounts
from medjax.data.text.counting import Stream, count_texts, split_texts
from medjax.data.text.tokenizer import PIECE, Tokenizer

_FORMS = "a list of texts, a list of token lists or a count matrix"
SMALL_CORPUS = 250_000

# Texts or token lists, such as a pandas column; a documents x words count matrix; or named counts.
type Documents = Iterable[str | Sequence[str] | None] | ArrayLike | sparse.sparray | WordCounts


class Counted(NamedTuple):
    """New documents as a model reads them. The last three are there if they were asked for."""

    counts: sparse.csr_array  # [documents, vocabulary]
    unseen: dict[str, int]  # the words dropped because training never saw them, and how often
    sequences: Sequences | None = None
    covariates: np.ndarray | None = None  # [documents, features]
    copies: np.ndarray | None = None  # each document's first row among its near-copies

    @property
    def known_words(self) -> np.ndarray:
        """How many tokens of each document the model knows."""
        return self.counts.sum(axis=1)

    @property
    def unseen_share(self) -> float:
        dropped = sum(self.unseen.values())
        return dropped / max(dropped + int(self.counts.data.sum()), 1)


class Limits(NamedTuple):
    """Which words a vocabulary keeps, by the number of documents that they are in."""

    min_df: int | None = None
    max_df: float | None = None
    max_words: int | None = None
    small_corpus: int = SMALL_CORPUS  # Below so many tokens, a word seen once is worth keeping.

    def least(self, tokenizer: Tokenizer | None, n_tokens: int) -> int:
        """`min_df`, or its default."""
        return self.min_df or (2 if tokenizer and n_tokens >= self.small_corpus else 1)

    def keep(
        self, frequencies: np.ndarray, n_docs: int, n_tokens: int, tokenizer: Tokenizer | None
    ) -> np.ndarray:
        """Their places, in order. Ties go to the earlier."""
        least = self.least(tokenizer, n_tokens)
        most = n_docs * (1 if self.max_df is None else self.max_df)
        kept = np.flatnonzero((frequencies >= least) & (frequencies <= most))
        if n_tokens and not kept.size:
            raise ValueError(f"no word is in {least} to {most:g} documents; relax min_df or max_df")
        return self.commonest(kept, frequencies)

    def commonest(self, places: np.ndarray, frequencies: np.ndarray) -> np.ndarray:
        """At most `max_words` of these places, in order."""
        ranking = np.argsort(-frequencies[places], kind="stable")
        chosen = places[ranking[: self.max_words]]
        return np.sort(chosen)


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """The columns of a model's counts.

    Attributes:
        words: the word of each column, or None for a model trained on a bare count matrix.
        seen: whether each column occurred in training.
        tokenizer: what splits raw text, or None for a model that was not trained on raw text.
    """

    words: list[str] | None
    seen: np.ndarray
    tokenizer: Tokenizer | None

    @classmethod
    def learn(
        cls,
        x: Documents,
        tokenizer: Tokenizer,
        limits: Limits = Limits(),
        group: ProcessGroup = ProcessGroup(),
        in_order: bool = False,
        with_copies: bool = False,
    ) -> tuple[Vocabulary, Counted]:
        """Find every process's words, and `count` these documents. A matrix keeps its columns.

        Copies are found before any word is dropped, so stop words and limits do not change them.
        """
        form, documents = classify(x)
        group.agree("the form of their documents", form)
        if form in ("matrix", "frame"):
            counts, words = frames.counts_of(x) if form == "frame" else (as_counts(documents), None)
            group.agree("the columns of their count matrices", words or counts.shape[1])
            frequencies = group.sum(doc_frequencies(counts))
            seen = np.zeros(len(frequencies), bool)
            seen[limits.commonest(np.flatnonzero(frequencies), frequencies)] = True
            vocabulary = cls(words, seen, None)
            copies = find_copies(counts, words) if with_copies else None
            return vocabulary, vocabulary._count_matrix(counts)._replace(copies=copies)
        stream, used = None, None
        if form == "texts":
            found, used, stream = count_texts(documents, tokenizer, group=group)
        else:
            found = documents if form == "named" else Stream.of(documents).counts()
        with ThreadPoolExecutor(1) as pool:  # Most of its time is outside Python's lock.
            job = pool.submit(_copies, stream or found) if with_copies else None
            vocabulary, counts = cls._of_words(found, form == "named", used, limits, group)
        sequences = vocabulary._sequences(found) if in_order else None
        return vocabulary, Counted(counts, {}, sequences, copies=job.result() if job else None)

    @classmethod
    def _of_words(
        cls,
        found: WordCounts,
        keep_order: bool,
        used: Tokenizer | None,
        limits: Limits,
        group: ProcessGroup,
    ) -> tuple[Vocabulary, sparse.csr_array]:
        distinct = list(dict.fromkeys(itertools.chain(*group.gather_json(list(found.words)))))
        whole = cls(
            distinct if keep_order else sorted(distinct), np.ones(len(distinct), bool), None
        )
        counts = whole._match(found).counts
        n_docs, n_tokens = group.sum([counts.shape[0], counts.data.sum()])
        kept = limits.keep(group.sum(doc_frequencies(counts)), n_docs, n_tokens, used)
        words = [whole.name(column) for column in kept.tolist()]
        return cls(words, np.ones(len(kept), bool), used), as_counts(counts[:, kept])

    def count(self, x: Documents, in_order: bool = False) -> Counted:
        """Count new documents, dropping the words that training never saw.

        With `in_order`, the result also has their `sequences`, unless they came as counts.
        """
        form, documents = classify(x)
        if form == "matrix":
            return self._count_matrix(as_counts(documents))
        if form == "frame":
            return self._count_frame(*frames.counts_of(x))
        if self.words is None:
            raise ValueError("this model was trained on a count matrix, so it needs one here too")
        if form != "texts":
            found = documents if form == "named" else Stream.of(documents).counts()
        elif self.tokenizer:
            found = count_texts(documents, self.tokenizer, self._columns)[0]
        else:
            raise ValueError(
                "this model was trained on token lists or counts, so it cannot split raw text; "
                "give it documents in that form"
            )
        return self._match(found)._replace(sequences=self._sequences(found) if in_order else None)

    def name(self, column: int) -> str:
        return str(column) if self.words is None else self.words[column]

    def extended(self, x: Documents) -> Vocabulary:
        """With the words of more documents added after its own."""
        form, documents = classify(x)
        words, seen = self.words, self.seen
        if words is not None and form != "matrix":
            found = Vocabulary.learn(documents, self.tokenizer or Tokenizer(), Limits(1))[0].words
            words = words + [word for word in found or () if word not in self._columns]
            seen = np.pad(seen, (0, len(words) - len(seen)), constant_values=form != "frame")
        if form in ("matrix", "frame") or not seen.all():
            everything = Vocabulary(words, np.ones_like(seen), self.tokenizer)
            seen = seen | (doc_frequencies(everything.count(documents).counts) > 0)
        return Vocabulary(words, seen, self.tokenizer)

    def find_in_order(self, x: Documents | Counted, columns: dict[str, int]) -> Sequences | None:
        """Every token of `x`, as its entry in `columns` or else -1. Counts give None."""
        if isinstance(x, Counted):
            return None
        form, documents = classify(x)
        if form == "texts" and self.tokenizer:
            words, tokens, ends = split_texts(documents, self.tokenizer)
            found = np.array([columns.get(word, -1) for word in words], np.int32)
            return Sequences(found[tokens], ends, ends)
        return Sequences.of(documents, columns) if form == "tokens" else None

    def column(self, word: str) -> int:
        """-1 if it is unknown."""
        return self._columns.get(word, -1)

    def known_columns(self, words: Iterable[str]) -> np.ndarray:
        """With -1 for each word that training never saw."""
        columns = np.array([*map(self.column, words)], np.int32)
        columns[~self.seen[columns]] = -1
        return columns

    def find(self, word: str) -> int | None:
        """The column of a word as a user would type it, if training saw it."""
        if self.words is None:
            return int(word) if word.isdecimal() and self.seen[int(word) :][:1].any() else None
        forms = [word, word.lower(), *([self.tokenizer.clean(word)] if self.tokenizer else [])]
        return next((x for x in map(self.column, forms) if x >= 0 and self.seen[x]), None)

    @cached_property
    def pieces(self) -> np.ndarray:
        """The columns that count characters, and not words."""
        words = self.words if self.words and self.tokenizer and self.tokenizer.characters else ()
        return np.flatnonzero([word.startswith(PIECE) for word in words])

    @cached_property
    def _columns(self) -> dict[str, int]:
        return {word: column for column, word in enumerate(self.words or [])}

    def _match(self, found: WordCounts) -> Counted:
        if found.shape[1] != len(found.words):
            raise ValueError(f"{found.shape[1]:,} columns have {len(found.words):,} words")
        columns = self.known_columns(found.words)
        return self._keep_known(as_counts(found.counts), columns, found.words)

    def _sequences(self, found: WordCounts) -> Sequences | None:
        return found.sequences and found.sequences.renumbered(self.known_columns(found.words))

    def _count_frame(self, counts: sparse.csr_array, names: list[str] | None) -> Counted:
        """By name if both sides have names, and else by place."""
        places = [str(column) for column in range(len(self.seen))]
        if self.words is None and set(names or ()) == set(places):
            return Vocabulary(places, self.seen, None)._count_frame(counts, names)
        if names is None and set(self.words or ()) == set(places):
            names = places[: counts.shape[1]]
        if self.words is None or names is None:
            return self._count_matrix(counts)
        if not any(name in self._columns for name in names):
            raise ValueError(
                f"none of these columns, such as {names[0]!r}, is one of the model's words, such "
                f"as {self.words[0]!r}; name them as in training"
            )
        lacking = set(itertools.compress(self.words, self.seen)) - set(names)
        if lacking and not self.tokenizer:
            warnings.warn(
                f"x has no column for {len(lacking):,} of the model's words, such as "
                f"{min(lacking)!r}; they count as 0",
                stacklevel=2,
            )
        return self._match(WordCounts(counts, names))

    def _count_matrix(self, counts: sparse.csr_array) -> Counted:
        if counts.shape[1] != len(self.seen):
            raise ValueError(
                f"the count matrix has {counts.shape[1]:,} columns, but the model has "
                f"{len(self.seen):,} words; count it with the training vocabulary"
            )
        if self.seen[counts.indices].all():
            return Counted(counts, {})
        columns = np.where(self.seen, np.arange(len(self.seen)), -1)
        return self._keep_known(counts, columns, self.words or range(len(columns)))

    def _keep_known(self, counts: sparse.csr_array, columns: np.ndarray, names: Any) -> Counted:
        """Renumber the columns of `counts`; those that map to -1 are dropped and reported."""
        renumbered = columns[counts.indices]
        known = renumbered >= 0
        lost = np.bincount(counts.indices[~known], counts.data[~known])
        kept = sparse.csr_array(
            (counts.data * known, renumbered * known, counts.indptr),
            shape=(counts.shape[0], len(self.seen)),
        )
        unseen = {str(names[column]): int(lost[column]) for column in np.flatnonzero(lost)}
        return Counted(as_counts(kept), unseen)


def _copies(found: Stream | WordCounts) -> np.ndarray:
    every = found.counts() if isinstance(found, Stream) else found
    return find_copies(as_counts(every.counts), every.words)


def only_words(counts: sparse.csr_array, kept: np.ndarray) -> sparse.csr_array:
    """With the columns that `kept` does not mark emptied."""
    counts = counts.copy()
    counts.data *= kept[counts.indices]
    counts.eliminate_zeros()
    return counts


def damp(counts: sparse.csr_array) -> sparse.csr_array:
    """Replace each count n by ceil(log2(1 + n)), so one repeated word cannot rule a document."""
    bit_lengths = np.frexp(counts.data)[1].astype(np.int32)
    return sparse.csr_array((bit_lengths, counts.indices, counts.indptr), shape=counts.shape)


def classify(x: Any) -> tuple[str, Any]:
    """Name the form of `x`. A missing document becomes an empty one."""
    if isinstance(x, WordCounts):
        return "named", x
    if sparse.issparse(x):
        return "matrix", x
    if frames.holds_numbers(x):
        return "frame", x
    if hasattr(x, "__array__"):
        x = np.asarray(x)
    if isinstance(x, np.ndarray) and x.ndim == 1 and x.dtype.kind in "biuf" and x.size:
        raise ValueError("x is one row of numbers. Reshape your data to documents x words")
    if isinstance(x, np.ndarray) and x.ndim == 2:
        if x.dtype.kind in "biufc":
            return "matrix", x
        if x.shape[1] == 1:  # A table with one column of text.
            x = x[:, 0]
        elif x.dtype.kind == "O":
            raise ValueError(f"x is a table of {x.shape[1]} columns; pass only the column of text")
    if isinstance(x, str | bytes | Mapping | Set) or not isinstance(x, Iterable):
        raise TypeError(f"x must be {_FORMS}, not {type(x).__name__}; put one text in a list")
    documents = [doc if isinstance(doc, Iterable) or not is_missing(doc) else "" for doc in x]
    if all(isinstance(doc, str) for doc in documents):
        return ("texts" if any(documents) else "tokens"), documents
    for row, doc in enumerate(documents):
        if not isinstance(doc, list | tuple | np.ndarray) and doc != "":
            raise TypeError(f"x must be {_FORMS}, all of one form; row {row} is {doc!r:.40}")
    first_item = next((doc[0] for doc in documents if len(doc)), "")
    if isinstance(first_item, str):
        return "tokens", documents
    if len({len(doc) for doc in documents}) > 1:
        raise TypeError("tokens must be strings, and the rows of a count matrix of one length")
    return "matrix", documents
