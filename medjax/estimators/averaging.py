"""Several samples of a chain, added up. One alone is noisy where a word has few tokens."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from medjax.corpus import PADDING, Corpus


class Sample(NamedTuple):
    topics: np.ndarray  # shaped like `corpus.words`
    coef: np.ndarray

    @classmethod
    def of(cls, state: tuple[Any, Any]) -> Sample:
        return cls(np.array(state[0].topics, np.uint16), cls.coef_of(state))

    @staticmethod
    def coef_of(state: tuple[Any, Any]) -> np.ndarray:
        """With no rows if the regulariser has no classifier."""
        chain, own = state
        return np.array(getattr(own, "coef", np.empty((0, chain.counts.topic_totals.shape[-1]))))


class Pool:
    """`counts` is C_kw summed over the samples, and `coef` their mean κ."""

    def __init__(self, samples: list[Sample], corpus: Corpus) -> None:
        self._samples = samples
        self._words, self._tile_docs = np.asarray(corpus.words), np.asarray(corpus.tile_docs)
        self.coef = np.mean([sample.coef for sample in samples], axis=0)
        most = len(samples) * int(np.asarray(corpus.word_totals).max())
        shape = (int(corpus.real_words), self.coef.shape[1])
        self.counts = np.zeros(shape, np.uint16 if most < 2**16 else np.uint32)
        self.change(np.add, np.ones(corpus.n_docs, bool))

    def change(self, operation: np.ufunc, docs: np.ndarray) -> None:
        """Add or subtract the tokens of the documents that `docs` marks."""
        cells, one = self.counts.reshape(-1), self.counts.dtype.type(1)
        for block, words in enumerate(self._words):
            marked = docs.take(self._tile_docs[block], mode="clip")[..., None]
            slots = np.flatnonzero(marked & (words != PADDING))
            rows = words.reshape(-1)[slots].astype(np.intp) * self.counts.shape[1]
            for sample in self._samples:
                operation.at(cells, rows + sample.topics[block].reshape(-1)[slots], one)
