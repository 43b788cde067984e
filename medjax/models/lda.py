"""LDA, bent by any posterior regulariser, or by None. See `medjax.regularizers.base`.

`Config` is static under `jit`; everything else may be traced. Both `init` and `step` end with the
regulariser, so its state always fits the topics. That `end` can be compiled once for the two.
"""

from functools import partial
from typing import Any, Literal, NamedTuple

import chex
import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from medjax.arrays import draws, grid
from medjax.corpus import Corpus, check_table_sizes
from medjax.engines import gibbs
from medjax.regularizers import base
from medjax.regularizers.base import Regularizer, Report, View
from medjax.samplers import dense, factored, rejection
from medjax.samplers.base import Sampler

DENSE_WINS_UP_TO = 256  # topics


class Config(NamedTuple):
    """The settings that shape the compiled program."""

    n_topics: int
    sampler: Literal["dense", "rejection"] | None = None  # None takes the fastest
    doc_epsilon: bool = False  # whether each document lowers ε to suit its λ
    log_joint: bool = False  # whether `step` reports log p(W, Z), a pass over all the counts


class Hyper(NamedTuple):
    alpha: ArrayLike
    beta: ArrayLike
    epsilon: ArrayLike  # the rejection sampler's threshold
    label_start: ArrayLike = 0.0  # the share of tokens that start among their own class's topics
    heat: ArrayLike = 1.0  # multiplies β; over 1, tokens move more freely
    # The share that start in their document's own random topic; with labels, how far a class's
    # topics narrow to one.
    doc_start: ArrayLike = 0.0
    word_starts: Any = None  # see `gibbs.random_chain`


class State(NamedTuple):
    chain: gibbs.Chain
    regularizer: Any


class Info(NamedTuple):
    topics_per_doc: jax.Array  # K_d
    peaks_per_doc: jax.Array  # K_λ
    rejection_rate: jax.Array
    fallback_rate: jax.Array
    log_joint: jax.Array | None
    regularizer: Report


def init(
    key: jax.Array, corpus: Corpus, regularizer: Regularizer, hyper: Hyper, config: Config
) -> State:
    """Assign topics at random, and fit the regulariser to them."""
    inputs = corpus, regularizer, hyper, config
    return end(key, begin_init(key, *inputs), *inputs)[0]


def step(
    key: jax.Array,
    state: State,
    corpus: Corpus,
    regularizer: Regularizer,
    hyper: Hyper,
    config: Config,
) -> tuple[State, Info]:
    """One iteration: weigh and resample the topics, then update the regulariser."""
    inputs = corpus, regularizer, hyper, config
    state, info = begin_step(key, state, *inputs)
    state, report = end(key, state, *inputs)
    return state, info._replace(regularizer=report)


def begin_init(
    key: jax.Array, corpus: Corpus, regularizer: Regularizer, hyper: Hyper, config: Config
) -> State:
    """`init`, up to its `end`."""
    topics_key = jax.random.split(key)[0]
    places = draws.uniform(draws.make_seeds(topics_key, 2)[1], corpus.doc_places, 2)
    if (labels := getattr(regularizer, "labels", None)) is not None:
        chex.assert_shape(labels, (corpus.n_docs, None))
        check_table_sizes(corpus.n_docs, corpus.n_words, config.n_topics, labels.shape[1])
        starts, widths, share = _class_start_topics(labels, hyper.label_start, corpus)
        slack = widths * hyper.doc_start
        start_topics = gibbs.StartTopics(starts + places * slack, widths - slack, share)
    else:
        start_topics = gibbs.StartTopics(places, jnp.zeros_like(places), hyper.doc_start)
    chain = gibbs.random_chain(topics_key, corpus, config.n_topics, start_topics, hyper.word_starts)
    own = None
    if isinstance(regularizer, base.HasState):
        own = regularizer.init(jax.random.fold_in(key, 2), View(corpus, chain.counts))
    return State(chain, own)


def begin_step(
    key: jax.Array,
    state: State,
    corpus: Corpus,
    regularizer: Regularizer,
    hyper: Hyper,
    config: Config,
) -> tuple[State, Info]:
    """`step`, up to its `end`."""
    state, sweep = update_topics(
        jax.random.split(key)[0], state, corpus, regularizer, hyper, config
    )
    return state, describe(state, corpus, hyper, config, sweep, {})


def end(
    key: jax.Array,
    state: State,
    corpus: Corpus,
    regularizer: Regularizer,
    hyper: Hyper,
    config: Config,
) -> tuple[State, Report]:
    """Update the regulariser, given the key that `begin_init` or `begin_step` had."""
    return update_regularizer(jax.random.split(key)[1], state, corpus, regularizer)


def describe(
    state: State,
    corpus: Corpus,
    hyper: Hyper,
    config: Config,
    sweep: gibbs.SweepInfo,
    report: Report,
) -> Info:
    """What an iteration reports, from the state that it left and the reports of its phases."""
    counts = state.chain.counts
    return Info(
        View(corpus, counts).per_doc(grid.count_true(counts.doc_topic > 0).sum()),
        *sweep,
        gibbs.log_joint(counts, corpus, hyper.alpha, hyper.beta) if config.log_joint else None,
        report,
    )


def doc_weights(
    state: State, corpus: Corpus, regularizer: Regularizer, docs: jax.Array
) -> jax.Array:
    """λ for the documents numbered `docs`."""
    view = View(corpus, state.chain.counts)
    if not isinstance(regularizer, base.WeighsDocs):
        return jax.nn.softmax(jnp.zeros((len(docs), view.n_topics), jnp.float32))
    weights = regularizer.doc_weights(state.regularizer, view, docs)
    chex.assert_shape(weights, (len(docs), view.n_topics))
    return weights


def update_topics(
    key: jax.Array,
    state: State,
    corpus: Corpus,
    regularizer: Regularizer,
    hyper: Hyper,
    config: Config,
) -> tuple[State, gibbs.SweepInfo]:
    """The sampling phase, which calls `doc_weights` for each block as it reaches it."""
    view = View(corpus, state.chain.counts)
    own, word_weights, doc_term, word_term = state.regularizer, None, None, None
    if isinstance(regularizer, base.WeighsWords):
        word_weights = regularizer.word_weights(own, view)
    if isinstance(regularizer, base.ReplacesDocTerm):
        doc_term = partial(regularizer.doc_term, own, view)
    if isinstance(regularizer, base.ReplacesWordTerm):
        word_term = partial(regularizer.word_term, own, view)
    snug_epsilon = partial(rejection.snug_epsilon, epsilon=hyper.epsilon)
    chain, info = gibbs.sweep(
        key,
        state.chain,
        corpus,
        _sampler(regularizer, own, view, config),
        partial(doc_weights, state, corpus, regularizer),
        *_priors(state, regularizer, hyper),
        snug_epsilon if config.doc_epsilon else hyper.epsilon,
        word_weights,
        doc_term,
        word_term,
    )
    return state._replace(chain=chain), info


def update_regularizer(
    key: jax.Array, state: State, corpus: Corpus, regularizer: Regularizer
) -> tuple[State, Report]:
    if not isinstance(regularizer, base.Updates):
        return state, {}
    own, report = regularizer.update(key, state.regularizer, View(corpus, state.chain.counts))
    return State(state.chain, own), report


def _priors(state: State, regularizer: Regularizer, hyper: Hyper) -> tuple[ArrayLike, ArrayLike]:
    alpha, beta = hyper.alpha, hyper.beta
    if isinstance(regularizer, base.SetsPriors):
        alpha, beta = regularizer.priors(state.regularizer)
    return alpha, beta * hyper.heat


def _sampler(regularizer: Regularizer, own: Any, view: View, config: Config) -> Sampler:
    if isinstance(regularizer, base.HasLogFactor):
        if config.sampler == "rejection" or isinstance(regularizer, base.WeighsDocs):
            raise ValueError("log_factor goes with neither doc_weights nor the rejection sampler")
        exact = getattr(regularizer, "exact_log_factor", None)
        log_factor = partial(regularizer.log_factor, own, view)
        return factored.sampler(log_factor, exact and partial(exact, own, view))
    if isinstance(regularizer, base.ReplacesDocTerm | base.ReplacesWordTerm):
        if config.sampler == "rejection":
            raise ValueError("the rejection sampler's bound holds only for LDA's own two terms")
        return dense.sampler()
    kind = config.sampler or fastest_sampler(config.n_topics)
    return {"dense": dense.sampler, "rejection": rejection.sampler}[kind]()


def fastest_sampler(n_topics: int) -> Literal["dense", "rejection"]:
    return "dense" if n_topics <= DENSE_WINS_UP_TO else "rejection"


def _class_start_topics(labels: jax.Array, share: ArrayLike, corpus: Corpus) -> gibbs.StartTopics:
    """Share the topics among the classes, by the root of their size; a document takes its rarest.

    Labelled documents with no positive label are a class too. Unlabelled ones start anywhere.
    """
    positive, labelled = labels > 0, (labels != 0).any(axis=1)
    members = jnp.column_stack([positive, labelled & ~positive.any(axis=1)])
    sizes = corpus.shards.sum(members.sum(axis=0, dtype=jnp.float32))
    widths = jnp.sqrt(sizes) / jnp.maximum(jnp.sqrt(sizes).sum(), 1)
    starts = jnp.cumsum(widths) - widths
    rarest = jnp.argmin(jnp.where(members, sizes, jnp.inf), axis=1)
    return gibbs.StartTopics(
        jnp.where(labelled, starts[rarest], 0), jnp.where(labelled, widths[rarest], 1), share
    )
