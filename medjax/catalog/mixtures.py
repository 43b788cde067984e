"""The models for short texts: DMM, BTM and online BTM. Each item has one topic."""

import itertools
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import jax
import numpy as np
from scipy import sparse

from medjax.arrays.compiling import bounded_jit
from medjax.corpus import Sequences, round_up
from medjax.data.documents import Counted
from medjax.engines import items
from medjax.engines.batching import normalised
from medjax.engines.items import Chain, Items, Tallies
from medjax.estimators.base import TopicModel
from medjax.estimators.common_settings import ALPHA, BETA
from medjax.estimators.family import Family, Trained
from medjax.estimators.fitted import FittedCounts, Learnt, Summary, as_proportions
from medjax.estimators.incremental import Incremental, with_rows
from medjax.estimators.inputs import TokenSequences
from medjax.estimators.settings import Derived, NewDefault, per_topic, setting
from medjax.estimators.training_set import TrainingSet
from medjax.models import mixture, online_btm
from medjax.storage.parts import Arrays
from medjax.training import memory
from medjax.training.loop import Program

__all__ = ["BTM", "DMM", "OnlineBTM"]

_CHUNK_CELLS = 2**21
_BITERM_BYTES = 40
_QUICK_PAIRS, _PAIRS_A_TOKEN = 2_000_000, 4


def _program(data: TrainingSet, laid_out: Items) -> Program:
    def finish(chain: Chain) -> Trained:
        return Trained(Learnt.of(data, counts=chain.counts.word_topic, items=chain.counts.items))

    s = data.settings
    config = mixture.Config(s.n_topics, data.counts.shape[1])
    inputs = (laid_out, mixture.Hyper(s.alpha, s.beta))
    return Program(mixture.init, mixture.step, inputs, config, finish)


def _in_chunks(
    posterior: Callable[[slice], np.ndarray], work: np.ndarray, prior: np.ndarray
) -> np.ndarray:
    """p(k | d), a few documents at a time. Each needs `work` rows; an empty one gets `prior`."""
    chunks = np.cumsum(work + 1) * len(prior) // _CHUNK_CELLS
    edges = np.append(np.unique(chunks, return_index=True)[1], len(work))
    result = np.empty((len(work), len(prior)), np.float32)
    for rows in itertools.starmap(slice, itertools.pairwise(edges)):
        result[rows] = posterior(rows)
    result[~result.any(axis=1)] = prior
    return normalised(result)


class FittedDMM(FittedCounts):
    """Also `items`, the training documents in each topic."""

    def infer(self, counted: Counted) -> np.ndarray:
        return as_proportions(self.mixtures(counted.counts), counted.counts)

    def mixtures(self, counts: sparse.csr_array) -> np.ndarray:
        prior = self.arrays["items"] + self.settings.alpha
        norms = 1 / np.asarray(self.topics.scales, np.float64)
        model = (self.arrays["counts"], norms, prior, self.settings.beta)
        return _in_chunks(
            lambda rows: mixture.document_posterior(*model, counts[rows]), counts.sum(axis=1), prior
        )

    def summary(self, n_words: int) -> Summary:
        n_clusters = np.count_nonzero(self.arrays["items"])
        return Summary(f"{n_clusters:,} clusters, of at most {self.settings.n_topics:,}")


def _dmm_program(model: TopicModel, data: TrainingSet) -> Program:
    return _program(data, items.documents(data.counts[data.shuffle(len(data.hashes))]))


class DMM(TopicModel):
    """The Dirichlet multinomial mixture (GSDMM), which clusters titles, tweets and other lines.

    A whole document has one topic, drawn from proportions that the corpus shares. Topics empty as
    sampling goes on, so `n_topics` is an upper limit, and `n_clusters_` is how many are left.

    Example:
        >>> texts, _ = medjax.demo_corpus()
        >>> first_lines = [text.strip().splitlines()[0] for text in texts]
        >>> model = medjax.DMM().fit(first_lines)
        >>> model.n_clusters_ < model.settings_.n_topics
        True

    Reference:
        Nigam et al. 2000; Yin and Wang 2014.
    """

    name = "dmm"
    family = Family(_dmm_program, FittedDMM)

    n_topics = NewDefault(
        Derived(
            "one for each 15 documents, from 10 to 300",
            lambda data: max(min(round_up(data.n_docs // 15), 300), 10),
        )
    )
    n_iter = NewDefault(30)
    alpha = ALPHA.defaults_to(0.1, low=0)
    beta = BETA.defaults_to(0.1)

    @property
    def cluster_sizes_(self) -> np.ndarray:
        """The training documents in each topic."""
        return np.array([self.fitted_.arrays["items"][x].sum() for x in self.fitted_.groups])

    @property
    def n_clusters_(self) -> int:
        """The topics that hold any."""
        return int(np.count_nonzero(self.cluster_sizes_))


class FittedBTM(FittedCounts):
    """Also `items`, the pairs of words in each topic."""

    def infer(self, counted: Counted) -> np.ndarray:
        in_order = counted.sequences if self.settings.word_order else None
        theta = self._posterior(in_order or mixture.shuffled(counted.counts))
        return as_proportions(theta, counted.counts)

    def mixtures(self, counts: sparse.csr_array) -> np.ndarray:
        return self._posterior(mixture.shuffled(counts))

    def _posterior(self, sequences: Sequences) -> np.ndarray:
        prior, window = self.arrays["items"] + self.settings.alpha, self.settings.pair_window
        phi, lengths = np.ascontiguousarray(self.topic_word().T), np.diff(sequences.ends)

        def posterior(rows: slice) -> np.ndarray:
            ends = sequences.ends[rows.start : rows.stop + 1]
            part = Sequences(sequences.tokens[ends[0] : ends[-1]], ends - ends[0])
            return mixture.biterm_posterior(phi, prior, part, window)

        return _in_chunks(posterior, lengths * np.minimum(lengths, window), prior)


def _has_order(data: TrainingSet) -> bool:
    """Phrases and characters are counted, but have no place among the words."""
    tokenizer = data.vocabulary.tokenizer
    has_others = bool(tokenizer and tokenizer.phrases) or data.vocabulary.pieces.size > 0
    return TokenSequences.name in data.extras and not has_others


def _check_order(model: TopicModel, data: TrainingSet, saved: dict[str, Any]) -> TrainingSet:
    if data.settings.word_order and not _has_order(data):
        raise ValueError("word_order needs texts or token lists, without phrases or characters")
    return data


def _biterms(data: TrainingSet) -> Items:
    extra = data.extras.get(TokenSequences.name) if data.settings.word_order else None
    sequences = extra.sequences if extra else mixture.shuffled(data.counts)
    words = mixture.biterms(sequences, data.settings.pair_window)[0]
    return items.pairs(words.take(data.shuffle(len(words)), axis=0))


def _n_pairs(data: TrainingSet, window: int) -> int:
    """A document of n tokens has n - gap pairs at each gap."""
    lengths = data.counts.sum(axis=1, dtype=np.int64)
    gaps = np.clip(lengths - 1, 0, window - 1)
    return int((gaps * lengths - gaps * (gaps + 1) // 2).sum())


def _usual_window(data: TrainingSet) -> int:
    """Time follows the pairs, and much long text has enough of them in a narrow window."""
    most = max(_QUICK_PAIRS, _PAIRS_A_TOKEN * data.n_tokens)
    return next(x for x in range(mixture.WINDOW, 1, -1) if _n_pairs(data, x) <= most)


def _biterm_memory(model: TopicModel, data: TrainingSet) -> float:
    pairs_a_token = 1 + _n_pairs(data, data.settings.pair_window) / data.n_tokens
    return memory.estimate_dense(data.counts, data.settings.n_topics, _BITERM_BYTES * pairs_a_token)


_BITERMS = Family(
    lambda model, data: _program(data, _biterms(data)),
    FittedBTM,
    {
        "alpha": ALPHA.defaults_to(per_topic(50), low=0),
        "beta": BETA.defaults_to(0.01),
        "pair_window": setting(
            "Two words make a pair if they are within a run of this many.", kind=int, low=2
        ).defaults_to(
            Derived("15, or less to keep within 2 million pairs or 4 for each token", _usual_window)
        ),
        "word_order": setting(
            "Slide the window over the words in their order, and not over a fixed shuffle of them.",
            kind=bool,
        ).defaults_to(
            Derived("on for texts and token lists, without phrases or characters", _has_order)
        ),
    },
    _check_order,
    _biterm_memory,
)


class BTM(TopicModel):
    """The biterm topic model, for short texts that may each be on several subjects.

    Each pair of nearby words has one topic, drawn from proportions that the corpus shares, and both
    words come from it. A document's proportions are the mean of its pairs' posteriors.

    Example:
        >>> texts, _ = medjax.demo_corpus()
        >>> first_lines = [text.strip().splitlines()[0] for text in texts]
        >>> model = medjax.BTM(n_topics=20).fit(first_lines)
        >>> model.transform(["Compute the inverse of a matrix"]).shape
        (1, 20)

    Reference:
        Yan, Guo, Lan and Cheng 2013.
    """

    name = "btm"
    family = _BITERMS
    inputs = (TokenSequences,)


_init, _next_slice, _step = (
    bounded_jit(function, (-1,))
    for function in (online_btm.init, online_btm.next_slice, online_btm.step)
)


def _sliced_program(
    data: TrainingSet, slices: list[np.ndarray], n_iter: int, past: Tallies | None = None
) -> Program:
    """Slices differ in shape, so the host hands each to the compiled core in turn."""
    s = data.settings
    hyper = online_btm.Hyper(s.alpha, s.beta, s.carry, past)

    @lru_cache(maxsize=1)
    def laid_out(number: int) -> Items:
        return jax.device_put(_biterms(data.subset(slices[number])))

    def inputs_at(iteration: int) -> tuple[Items, bool]:
        before, now = (max(iteration - back, 0) * len(slices) // n_iter for back in (2, 1))
        return laid_out(now), now > before

    def init(key: jax.Array, pairs: Items, _: bool, config: mixture.Config) -> online_btm.State:
        return _init(key, pairs, hyper, config)

    def step(
        key: jax.Array, state: online_btm.State, pairs: Items, is_new: bool, config: mixture.Config
    ) -> tuple[online_btm.State, mixture.Info]:
        if is_new:
            state = _next_slice(jax.random.fold_in(key, 0), state, pairs, hyper, config)
        return _step(key, state, pairs, hyper._replace(past=None), config)

    def finish(state: online_btm.State) -> Trained:
        now, later = (online_btm.total(jax.device_get(state), weight) for weight in (1, s.carry))
        carried = {"carried": later.word_topic, "carried_items": later.items}
        return Trained(Learnt.of(data, counts=now.word_topic, items=now.items, **carried))

    config = mixture.Config(s.n_topics, data.counts.shape[1])
    return Program(init, step, inputs_at, config, finish, jit=False)


def _online_program(model: TopicModel, data: TrainingSet) -> Program:
    s, rows = data.settings, np.flatnonzero(data.hashes)
    if s.n_slices > min(len(rows), s.n_iter):
        raise ValueError("n_slices cannot be more than n_iter, or the documents with words")
    return _sliced_program(data, np.array_split(rows, s.n_slices), s.n_iter)


def _usual_slices(data: TrainingSet) -> int:
    return max(min(data.n_docs // 2000, 10), 1)


class OnlineBTM(Incremental):
    """BTM for short texts that arrive over time.

    It samples one slice of time after another, and `carry` times each slice's counts join the next
    one's priors. `partial_fit` takes one slice, and `fit` cuts its rows into `n_slices`, in order.

    Example:
        >>> texts, _ = medjax.demo_corpus()
        >>> first_lines = [text.strip().splitlines()[0] for text in texts]
        >>> model = medjax.OnlineBTM(n_topics=20).partial_fit(first_lines[:700])
        >>> len(model.partial_fit(first_lines[700:]).history_)
        2

    Reference:
        Cheng et al. 2014.
    """

    name = "online_btm"
    family = _BITERMS._replace(program=_online_program)
    inputs = (TokenSequences,)

    n_iter = NewDefault(
        Derived("100 for each slice", lambda x: 100 * (x.params["n_slices"] or _usual_slices(x)))
    )
    n_slices = setting("The slices of time, among which `n_iter` is shared.", kind=int).defaults_to(
        Derived(
            "one for each 2,000 documents, up to 10",
            lambda data: lambda s: min(_usual_slices(data), s.n_iter),
        )
    )
    carry = setting("The weight of a slice's counts in later priors.", low=0).defaults_to(1)

    def part_program(self, data: TrainingSet, past: Arrays | None) -> tuple[Program, int]:
        n_iter, carried = max(data.settings.n_iter // data.settings.n_slices, 1), None
        if past:
            word_topic = with_rows(past["carried"], data.counts.shape[1])
            carried = Tallies(
                *jax.device_put((word_topic, word_topic.sum(0), past["carried_items"]))
            )
        return _sliced_program(data, [np.arange(data.n_docs)], n_iter, carried), n_iter
