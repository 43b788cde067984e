"""The models for short texts: DMM, BTM and online BTM."""

from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple, Self

import jax
import numpy as np
from scipy import sparse

from medjax.corpus import round_up
from medjax.engines import items
from medjax.engines.batching import normalised
from medjax.engines.items import Chain, Items, Tallies
from medjax.estimators.incremental import Incremental, shuffled, with_rows
from medjax.estimators.learner import ALPHA, BETA, Learner
from medjax.estimators.preparation import TrainingSet
from medjax.estimators.settings import setting
from medjax.models import mixture
from medjax.storage.checkpoint import Checkpoint
from medjax.training import memory

_CHUNK_CELLS = 2**21
_BITERM_BYTES = 40


class Mixture(Learner):
    """Each item has one topic, drawn from proportions that the whole corpus shares."""

    alpha: float | None = setting(ALPHA, low=0)
    beta: float | None = setting(BETA)

    def fit_prepared(self, data: TrainingSet, checkpoint: Checkpoint | None = None) -> Self:
        s = data.settings
        inputs = (self._items(data), mixture.Hyper(s.alpha, s.beta))
        config = mixture.Config(s.n_topics, data.counts.shape[1])
        counts = self._train(data, checkpoint, (mixture.init, mixture.step), inputs, config).counts
        return self._publish(data, counts.word_topic, sizes=counts.items)

    def _items(self, data: TrainingSet) -> Items:
        raise NotImplementedError

    def _posterior(self, sizes: np.ndarray) -> tuple[Callable, int]:
        """A function from counts to p(k | d), and the rows of K that it needs for a token."""
        raise NotImplementedError

    def _proportions(self, counts: sparse.csr_array, steps_short: int = 0) -> np.ndarray:
        return normalised(self._mixtures(counts) * (np.diff(counts.indptr) > 0)[:, None])

    def _mixtures(self, counts: sparse.csr_array) -> np.ndarray:
        sizes = self.arrays_["sizes"] + self.settings_.alpha
        posterior, rows_a_token = self._posterior(sizes)
        work = np.cumsum(counts.sum(axis=1) * rows_a_token + 1) * len(sizes) // _CHUNK_CELLS
        edges = np.append(np.unique(work, return_index=True)[1], len(work))
        result = np.empty((counts.shape[0], len(sizes)), np.float32)
        for start, stop in zip(edges, edges[1:], strict=False):
            result[start:stop] = posterior(counts[start:stop])
        result[~result.any(axis=1)] = sizes
        return normalised(result)


class DMM(Mixture):
    """The Dirichlet multinomial mixture (GSDMM): one topic, or cluster, for a whole document.

    `n_topics` is an upper limit, and `n_clusters_` is how many are left holding documents.
    """

    name: ClassVar[str] = "dmm"

    def defaults(self, data: TrainingSet) -> dict[str, Any]:
        most = max(min(round_up(len(data.hashes) // 15), 300), 10)
        return {"n_topics": most, "n_iter": 30, "alpha": 0.1, "beta": 0.1}

    @property
    def cluster_sizes_(self) -> np.ndarray:
        """The training documents in each topic."""
        return self.arrays_["sizes"]

    @property
    def n_clusters_(self) -> int:
        return int(np.count_nonzero(self.cluster_sizes_))

    def _items(self, data: TrainingSet) -> Items:
        return items.documents(data.counts[shuffled(data, len(data.hashes))])

    def _posterior(self, sizes: np.ndarray) -> tuple[Callable, int]:
        word_topic, beta = self.word_topic_counts_, self.settings_.beta
        norms = 1 / np.asarray(self.topics_.scales, np.float64)
        return lambda x: mixture.document_posterior(word_topic, norms, sizes, beta, x), 1


class BTM(Mixture):
    """The biterm topic model: one topic for each pair of words in a document."""

    name: ClassVar[str] = "btm"

    def defaults(self, data: TrainingSet) -> dict[str, Any]:
        chosen = super().defaults(data)
        return chosen | {"alpha": lambda s: 50 / s.n_topics, "beta": 0.01}

    def memory_needed(self, data: TrainingSet) -> float:
        token_bytes = _BITERM_BYTES * min(mixture.WINDOW, int(data.typical_length) + 1)
        return memory.estimate_dense(data.counts, data.settings.n_topics, token_bytes)

    def _items(self, data: TrainingSet) -> Items:
        words = mixture.biterms(data.counts)[0]
        return items.pairs(words.take(shuffled(data, len(words)), axis=0))

    def _posterior(self, sizes: np.ndarray) -> tuple[Callable, int]:
        phi = np.ascontiguousarray(self.topic_word_.T)
        return lambda counts: mixture.biterm_posterior(phi, sizes, counts), mixture.WINDOW


class _Sliced(NamedTuple):
    chain: Chain  # of the present slice
    carried: Tallies
    sweeps: Any


class OnlineBTM(BTM, Incremental):
    """BTM on one slice of time after another; each slice's counts join the next one's priors.

    `partial_fit` takes one slice, and `fit` cuts its rows into `n_slices`, in order.
    """

    name: ClassVar[str] = "online_btm"

    n_slices: int | None = setting("The slices among which n_iter is shared.", kind=int)
    carry: float | None = setting("The weight of a slice's counts in later priors.", low=0)

    def defaults(self, data: TrainingSet) -> dict[str, Any]:
        n_slices = max(min(len(data.hashes) // 2000, 10), 1)
        return super().defaults(data) | {
            "n_iter": 100 * (self.n_slices or n_slices),
            "n_slices": lambda s: min(n_slices, s.n_iter),
            "carry": 1,
        }

    def fit_prepared(self, data: TrainingSet, checkpoint: Checkpoint | None = None) -> Self:
        rows = np.flatnonzero(data.hashes)
        if data.settings.n_slices > min(len(rows), data.settings.n_iter):
            raise ValueError("n_slices cannot be more than n_iter, or the documents with words")
        slices = np.array_split(rows, data.settings.n_slices)
        word_topic, arrays = self._run(data, checkpoint, slices, None)
        return self._publish(data, word_topic, **arrays)

    def _absorb(self, data: TrainingSet, is_first: bool) -> Self:
        s, past, before = data.settings, None, self.history_
        if not is_first:
            word_topic = with_rows(self.arrays_["carried"], data.counts.shape[1])
            past = Tallies(word_topic, word_topic.sum(axis=0), self.arrays_["carried_sizes"])  # type: ignore[arg-type]
        one_slice = data._replace(settings=s._replace(n_iter=max(s.n_iter // s.n_slices, 1)))
        word_topic, arrays = self._run(one_slice, None, [np.arange(len(data.hashes))], past)
        self.history_ = before + self.history_[-1:]
        return self._publish_part(data, word_topic, **arrays)

    def _run(
        self,
        data: TrainingSet,
        checkpoint: Checkpoint | None,
        slices: list[np.ndarray],
        past: Tallies | None,
    ) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        s, held = data.settings, dict[int, Items]()
        config = mixture.Config(s.n_topics, data.counts.shape[1])

        def slice_at(sweep: int) -> Items:
            if (number := sweep * len(slices) // s.n_iter) not in held:
                held.clear()
                with jax.ensure_compile_time_eval():
                    held[number] = jax.device_put(self._items(data.subset(slices[number])))
            return held[number]

        def init(key: jax.Array, _: Any) -> _Sliced:
            chain = _init(key, slice_at(0), mixture.Hyper(s.alpha, s.beta), config)
            return _Sliced(chain, past or jax.tree.map(lambda x: 0.0 * x, chain.counts), 0)

        def step(key: jax.Array, state: _Sliced, _: Any) -> tuple[_Sliced, mixture.Info]:
            chain, carried, sweep = *state[:2], int(state.sweeps)
            hyper = mixture.Hyper(s.alpha, s.beta)
            if sweep and sweep * len(slices) % s.n_iter < len(slices):
                carried = _plus(carried, chain.counts, s.carry)
                chain = _init(jax.random.fold_in(key, 0), slice_at(sweep), hyper, config)
            chain, info = _step(
                key, chain, slice_at(sweep), hyper._replace(carried=carried), config
            )
            return _Sliced(chain, carried, sweep + 1), info

        chain, carried, _ = self._train(data, checkpoint, (init, step), (), None, jit=False)
        now, later = (_plus(carried, chain.counts, weight) for weight in (1, s.carry))
        arrays = {"sizes": now.items, "carried": later.word_topic, "carried_sizes": later.items}
        # With no carry, a word of earlier slices has no count left, but is still a known word.
        return np.maximum(now.word_topic, 1e-20 * data.vocabulary.seen[:, None], dtype="f4"), arrays


_init, _step = (jax.jit(f, static_argnames="config") for f in (mixture.init, mixture.step))


def _plus(carried: Tallies, counts: Tallies, weight: float) -> Any:
    return jax.tree.map(lambda old, new: (old + weight * new).astype("f4"), carried, counts)
