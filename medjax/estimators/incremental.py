"""The base of the models that can learn from one part of the documents at a time."""

from typing import Any, Self

import numpy as np

from medjax.corpus import check_table_sizes
from medjax.data.documents import Documents
from medjax.estimators import preparation
from medjax.estimators.base import TopicModel
from medjax.estimators.fitted import Edits
from medjax.estimators.saving import Provenance
from medjax.estimators.training_set import TrainingSet
from medjax.storage.parts import Arrays
from medjax.training import loop


class Incremental(TopicModel):
    """The base of a model with `partial_fit`. A subclass gives `part_program`."""

    def part_program(self, data: TrainingSet, past: Arrays | None) -> tuple[loop.Program, int]:
        """The program for one more part, given the arrays learnt so far; and its iterations."""
        raise NotImplementedError

    def partial_fit(self, x: Documents, y: Any = None) -> Self:
        """Learn from more documents, whose new words join the vocabulary.

        The first call resolves the settings, and is the only one that `min_df` and `max_df` prune.
        Memory must not grow with the documents, so `trained_on` knows none of them.
        """
        if self.__sklearn_is_fitted__():
            vocabulary = self.vocabulary_.extended(x := preparation.rereadable(x))
            counted = vocabulary.count(x, preparation.needs_order(self))
            data = TrainingSet.of(vocabulary, counted.counts)
            if not data.n_tokens:
                return self
            settings, _, past, _, edits = self.fitted_.learnt
            check_table_sizes(data.n_docs, len(vocabulary.seen), settings.n_topics)
            data = preparation.with_inputs(self, data, x, counted).replace(settings=settings)
            before = self.history_
        else:
            data, past, before, edits = self.prepare(x), None, [], Edits()
        program, n_iter = self.part_program(data, past)
        trained, history = loop.train(program, data.settings.seed, n_iter)
        trained = trained._replace(learnt=trained.learnt._replace(edits=edits))
        return self.become(trained, Provenance(before + history[-1:]))


def with_rows(table: np.ndarray, n_words: int) -> np.ndarray:
    """A [words, topics] table, with zeros for the words that have joined the vocabulary."""
    return np.pad(table, [(0, n_words - len(table)), (0, 0)])
