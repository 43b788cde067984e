"""What a model may read besides counts. It names those that it does in its `inputs`.

Each is parsed, aligned with the documents, saved and given its settings here. Once read, it is in
`data.extras` under its name.
"""

import dataclasses
import itertools
import logging
import warnings
from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np

from medjax.arrays.digests import digest
from medjax.corpus import Sequences
from medjax.data import covariates as coding
from medjax.data.alignment import Aligned, align
from medjax.data.cells import Number, cell_text
from medjax.data.documents import Counted, Documents, Vocabulary
from medjax.data.sentences import read_sentences
from medjax.estimators.settings import Setting, setting
from medjax.estimators.training_set import TrainingSet

_ALARMING_COVERAGE = 0.5
_log = logging.getLogger("medjax")


class Input:
    """A kind of input; an instance is its value for one training set."""

    name: ClassVar[str]  # also that of its setting, or of its argument of `fit`
    settings: ClassVar[Mapping[str, Setting]] = {}
    needs_order: ClassVar[bool] = False  # If so, it is given the sequences that counting found.

    @classmethod
    def read(cls, given: Any, x: Documents, data: TrainingSet) -> Self | None:
        """From the setting or argument that was `given`; None if there is nothing to read."""
        raise NotImplementedError

    @classmethod
    def add_to(cls, counted: Counted, x: Documents, vocabulary: Vocabulary) -> Counted:
        """New documents, with whatever this input takes from them."""
        return counted

    def subset(self, rows: np.ndarray) -> Self:
        """For some of the documents."""
        return self

    def digest(self, data: TrainingSet) -> str:
        """Changes with the value, so that a checkpoint of another is refused."""
        raise NotImplementedError

    def as_given(self, data: TrainingSet) -> Any:
        """What to give a second fit to these documents, so that no file is read again."""
        return None

    def record(self) -> Any:
        """What a fitted model keeps of it, in the types that JSON holds."""
        return None


@dataclasses.dataclass(frozen=True)
class Covariates(Input):
    """What else is known of each document, from `fit(covariates=...)` or `--covariate_columns`.

    A model finds them in `data.covariates`, as centred numbers.
    """

    name = "covariates"

    columns: coding.Columns  # as they were given
    features: list[coding.Feature]  # what each column of `values` stands for
    values: np.ndarray

    @classmethod
    def read(cls, given: Any, x: Documents, data: TrainingSet) -> Self | None:
        columns = coding.as_columns(given, len(data.hashes))
        data.group.agree("the names of their covariates", list(columns))
        if not columns:
            return None
        everyones = {name: _gathered(cells, data) for name, cells in columns.items()}
        features = coding.learn(everyones)
        return cls(columns, features, coding.encode(features, columns, len(data.hashes)))

    def subset(self, rows: np.ndarray) -> Self:
        columns = {name: [cells[row] for row in rows] for name, cells in self.columns.items()}
        return dataclasses.replace(self, columns=columns, values=self.values[rows])

    def digest(self, data: TrainingSet) -> str:
        return digest([np.sort(data.group.concatenate(data.keys()))])[:12]

    def as_given(self, data: TrainingSet) -> coding.Columns:
        return self.columns

    def record(self) -> list[list[Any]]:
        return [list(feature) for feature in self.features]


def _gathered(cells: list[Any], data: TrainingSet) -> list[Any]:
    """Every process's cells, in an order that does not depend on how they were shared."""
    if data.group.size == 1:
        return cells
    marked = [(text, isinstance(text, Number)) for text in map(cell_text, cells)]
    every = sorted(itertools.chain.from_iterable(data.group.gather_json(marked)))
    return [Number(text) if is_number else text for text, is_number in every]


@dataclasses.dataclass(frozen=True)
class WordVectors(Input):
    """A vector for each word, from the setting `word_vectors`. See `word_vectors(data)`."""

    name = "word_vectors"
    settings = {
        name: setting(
            "A GloVe, word2vec or .npz file of word vectors; in Python also a mapping or an array.",
            kind=object,
            recorded=False,
        )
    }

    aligned: Aligned

    @classmethod
    def read(cls, given: Any, x: Documents, data: TrainingSet) -> Self | None:
        if given is None:
            return None
        if isinstance(given, _Reported):
            return cls(align(given.source, data.vocabulary, data.counts))
        aligned = align(given, data.vocabulary, data.counts)
        message = "word_vectors cover {words:.1%} of the words and {tokens:.1%} of the tokens"
        if aligned.coverage and aligned.coverage["tokens"] < _ALARMING_COVERAGE:
            warnings.warn(message.format_map(aligned.coverage), stacklevel=5)
        else:
            _log.info(message.format_map(aligned.coverage or {}))
        return cls(aligned)

    def digest(self, data: TrainingSet) -> str:
        return digest([self.aligned.vectors])[:12]

    def as_given(self, data: TrainingSet) -> _Reported | None:
        words = data.vocabulary.words
        return _Reported((words, self.aligned.vectors)) if words else None

    def record(self) -> dict[str, float] | None:
        return self.aligned.coverage


@dataclasses.dataclass(frozen=True)
class _Reported:
    """Vectors for a second fit, whose coverage the first has reported."""

    source: tuple[list[str], np.ndarray]


def vector_coverage(model: Any) -> dict[str, float] | None:
    """The shares of the words and of the tokens that `word_vectors` had, if it was given."""
    return model.fitted_.inputs.get(WordVectors.name)


def word_vectors(data: TrainingSet) -> np.ndarray:
    """[seen words, size]: those that were given, or else some learnt from the documents."""
    given = data.extras.get(WordVectors.name)
    aligned = given.aligned if given else align(None, data.vocabulary, data.counts)
    return aligned.vectors[data.vocabulary.seen]


@dataclasses.dataclass(frozen=True)
class TokenSequences(Input):
    """Each document's known words in order. Counts give none.

    A model finds them in `data.extras["sequences"].sequences`, and in a `Counted`'s `sequences`.
    """

    name = "sequences"
    needs_order = True

    sequences: Sequences

    @classmethod
    def read(cls, given: Any, x: Documents, data: TrainingSet) -> Self | None:
        return cls(given) if given else None

    def subset(self, rows: np.ndarray) -> Self:
        return dataclasses.replace(self, sequences=self.sequences.subset(rows))

    def digest(self, data: TrainingSet) -> str:
        return digest([self.sequences.tokens, self.sequences.ends])[:12]


class Sentences(TokenSequences):
    """The same, with each text's `sentence_ends`, which take a second reading of it."""

    @classmethod
    def read(cls, given: Any, x: Documents, data: TrainingSet) -> Self | None:
        return super().read(read_sentences(x, data.vocabulary) or given, x, data)

    @classmethod
    def add_to(cls, counted: Counted, x: Documents, vocabulary: Vocabulary) -> Counted:
        return counted._replace(sequences=read_sentences(x, vocabulary) or counted.sequences)
