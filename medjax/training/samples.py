"""Samples of a Gibbs chain, kept and added up. One alone is noisy where a word has few tokens."""

from collections.abc import Callable, Container, Sequence
from typing import Any, NamedTuple

import numpy as np

from medjax.corpus import PADDING, Corpus
from medjax.training.loop import History

_CACHED_TOKENS = 2**13  # Their cells stay in cache from one sample to the next.


class Sample(NamedTuple):
    topics: np.ndarray  # shaped like `corpus.words`
    coef: np.ndarray  # with no rows if the regulariser has no classifier

    @classmethod
    def of(
        cls, state: tuple[Any, Any], tokens: Callable = np.asarray, shared: Callable = np.asarray
    ) -> Sample:
        """A copy on the host. The functions fetch an array of `tokens`, and a `shared` one."""
        chain, own = state
        none = np.empty((0, chain.counts.topic_totals.shape[-1]))
        coef = np.array(shared(own.coef)) if hasattr(own, "coef") else none
        return cls(tokens(chain.topics).astype(np.uint16), coef)


class Samples(list[Sample]):
    """Those of some iterations, or the latest `most`. `collect` is for a program's `after_step`."""

    def __init__(
        self,
        iterations: Container[int],
        take: Callable[[Any], Sample] = Sample.of,
        most: int | None = None,
    ) -> None:
        self.iterations, self.take, self.most = iterations, take, most

    def collect(self, state: Any, history: History) -> None:
        if len(history) in self.iterations:
            self.append(self.take(state))
            if self.most is not None and len(self) > self.most:
                del self[0]


class Pool:
    """`counts` is this process's C_kw summed over the samples, and `coef` their mean κ.

    `background` gives each word's tokens in one more topic, which no sample has and κ ignores.
    """

    def __init__(
        self, samples: Sequence[Sample], corpus: Corpus, background: np.ndarray | None = None
    ) -> None:
        self._samples = samples
        self._words, self._tile_docs = np.asarray(corpus.words), np.asarray(corpus.tile_docs)
        coef = np.mean([sample.coef for sample in samples], axis=0)
        self.coef = np.pad(coef, [(0, 0), (0, int(background is not None))])
        most = np.asarray(corpus.word_totals).max()
        most = len(samples) * int(most if background is None else max(most, background.max()))
        shape = (int(corpus.real_words), self.coef.shape[1])
        self.counts = np.zeros(shape, np.uint16 if most < 2**16 else np.uint32)
        if background is not None:
            self.counts[:, -1] = len(samples) * background
        self._change(self.counts, np.add, np.ones(corpus.n_docs, bool))

    def add(self, counts: np.ndarray) -> None:
        """Give every sample these tokens too."""
        self.counts = self.counts + np.rint(len(self._samples) * counts).astype(np.uint32)

    def without(self, docs: np.ndarray) -> np.ndarray:
        """`counts`, less the tokens of the documents that `docs` marks."""
        counts = self.counts.copy()
        self._change(counts, np.subtract, docs)
        return counts

    def _change(self, counts: np.ndarray, operation: np.ufunc, docs: np.ndarray) -> None:
        cells, one = counts.reshape(-1), counts.dtype.type(1)
        for block, words in enumerate(self._words):
            marked = docs.take(self._tile_docs[block], mode="clip")[..., None]
            every_slot = np.flatnonzero(marked & (words != PADDING))
            for start in range(0, len(every_slot), _CACHED_TOKENS):
                slots = every_slot[start : start + _CACHED_TOKENS]
                rows = words.take(slots).astype(np.intp) * counts.shape[1]
                for sample in self._samples:
                    operation.at(cells, rows + sample.topics[block].take(slots), one)
