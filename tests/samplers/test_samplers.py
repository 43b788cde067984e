"""Both samplers against exact enumeration, and against each token's own conditional."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats

from medjax.corpus import PADDING, Schedule, make_corpus
from medjax.engines import gibbs
from medjax.samplers import dense, rejection, sparse_parts
from medjax.samplers.base import Conditional, Tokens, topic_norms
from tests import exact

pytestmark = pytest.mark.optimised
SIGNIFICANCE = 1e-4
TINY = np.array([[2, 1, 0], [0, 1, 1]])
TINY_WEIGHTS = np.array([[0.75, 0.2, 0.05], [0.1, 0.3, 0.6]])
ALPHA, BETA = 0.5, 0.3
ONE_AT_A_TIME = Schedule(block_tokens=1, rounds=1, lanes=1)


def make_sampler(name, max_tries=rejection.MAX_TRIES):
    return dense.sampler() if name == "dense" else rejection.sampler(max_tries)


@partial(jax.jit, static_argnames="name")
def run_chain(corpus, name, epsilon):
    def sweep(chain, key):
        weights = jnp.asarray(TINY_WEIGHTS, jnp.float32).__getitem__
        sampler = make_sampler(name)
        chain, _ = gibbs.sweep(key, chain, corpus, sampler, weights, ALPHA, BETA, epsilon)
        return chain, chain.topics.reshape(-1)

    start = gibbs.random_chain(jax.random.key(0), corpus, 3)
    return jax.lax.scan(sweep, start, jax.random.split(jax.random.key(1), 60_000))[1]


def visits_and_posterior(schedule, name, epsilon):
    corpus = make_corpus(TINY, schedule)
    words = np.asarray(corpus.words).reshape(-1)
    docs = np.repeat(np.asarray(corpus.tile_docs), corpus.words.shape[-1])
    real = words != PADDING
    # Thinning makes the samples independent enough for Pearson's test.
    samples = np.asarray(run_chain(corpus, name, epsilon))[20::5, real]
    visits = np.bincount(np.ravel_multi_index(samples.T, [3] * 5), minlength=3**5)
    return visits, exact.posterior(docs[real], words[real], 3, TINY_WEIGHTS, ALPHA, BETA)


@pytest.mark.parametrize(
    ("name", "epsilon"),
    [("dense", 0.0), ("rejection", 0.0), ("rejection", 2 / 3), ("rejection", 1.0)],
)
def test_one_token_a_round_samples_the_enumerated_posterior(name, epsilon):
    assert exact.p_value(*visits_and_posterior(ONE_AT_A_TIME, name, epsilon)) > SIGNIFICANCE


def test_default_schedule_stays_near_the_enumerated_posterior():
    visits, posterior = visits_and_posterior(Schedule(), "dense", 0.0)
    assert np.abs(visits / visits.sum() - posterior).sum() / 2 < 0.04


@jax.jit
def log_joints_and_predictions(corpus):
    """Of 1,000 sweeps after burn-in. Neither depends on how the topics are numbered."""

    def sweep(chain, key):
        flat = lambda docs: jnp.full((len(docs), 4), 1 / 4)  # noqa: E731
        chain, _ = gibbs.sweep(key, chain, corpus, dense.sampler(), flat, ALPHA, BETA, 0.0)
        theta = (chain.counts.doc_topic + ALPHA) / (corpus.doc_lengths[:, None] + 4 * ALPHA)
        phi = gibbs.topic_word(chain.counts, corpus, BETA)
        return chain, (gibbs.log_joint(chain.counts, corpus, ALPHA, BETA), theta @ phi)

    start = gibbs.random_chain(jax.random.key(0), corpus, 4)
    logs, predictions = jax.lax.scan(sweep, start, jax.random.split(jax.random.key(9), 1200))[1]
    return logs[200:], predictions[200:].mean(axis=0)


def test_rounds_of_hundreds_of_tokens_stay_near_the_exact_chain():
    rng = np.random.default_rng(0)
    topics = rng.dirichlet([0.3] * 40, 4)
    counts = rng.multinomial(30, rng.dirichlet([0.5] * 4, 60) @ topics)
    (exact_logs, exact_words), (logs, words), (finer, _), (coarser, _) = (
        log_joints_and_predictions(make_corpus(counts, schedule))
        for schedule in (ONE_AT_A_TIME, Schedule(), Schedule(rounds=16), Schedule(rounds=1))
    )
    gaps = [abs(x.mean() - exact_logs.mean()) / exact_logs.std() for x in (finer, logs, coarser)]
    assert gaps[0] < 0.3
    assert gaps[1] < 0.8
    assert gaps[2] > 1.1
    assert np.abs(words - exact_words).sum(axis=1).mean() / 2 < 0.016  # Two exact chains: 0.011.


def wide_round(n_topics, epsilon, seed=0):
    """A round with lists of many lengths, and λ peaked on a topic that lacks a common word."""
    rng = np.random.default_rng(seed)
    counts = rng.poisson(np.outer([0.1, 0.5, 1, 3, 0.3], [9, 3, 2, 1, 1, 0.3]))
    counts = np.vstack([counts, [0] * 6, [1, 0, 0, 0, 0, 0]])
    corpus = make_corpus(counts, Schedule(rounds=1, lanes=4))
    topics = rng.integers(1, n_topics, corpus.words.shape)
    topics[(np.asarray(corpus.words) == 1) & (rng.random(topics.shape) < 0.7)] = 0
    chain = gibbs.make_chain(jnp.asarray(topics), corpus, n_topics)
    weights = rng.dirichlet(np.full(n_topics, 0.7), len(counts))
    weights[[1, 6]] = 0.01 * weights[[1, 6]] + 0.99 * (np.arange(n_topics) == 0)
    weights = jnp.asarray(weights, jnp.float32)
    if epsilon == "snug":
        cuts = rejection.snug_epsilon(weights, 2 / n_topics)
    else:
        cuts = jnp.full(len(counts), epsilon)
    conditional = Conditional(*chain.counts, weights, cuts, 0.4, 0.05, 6)
    fields = (corpus.tile_docs, corpus.words, chain.topics, corpus.tile_places)
    return conditional, Tokens(*(field[0, 0] for field in fields))


@partial(jax.jit, static_argnames=["name", "max_tries"])
def draw_repeatedly(conditional, tokens, name, max_tries):
    sampler = make_sampler(name, max_tries)
    n_words = len(conditional.word_topic)
    # The index's scales are out of date, as they are late in a sweep.
    stale_totals = conditional.topic_totals + jnp.arange(len(conditional.topic_totals)) % 2
    scales = 1 / topic_norms(stale_totals, n_words, conditional.beta)
    index = sampler.build_index(conditional.word_topic, scales)
    keys = jax.random.split(jax.random.key(2), 4000)
    return jax.lax.map(lambda key: sampler.draw(key, conditional, tokens, index), keys)


def assert_draws_match_conditionals(conditional, tokens, draws):
    doc_topic, word_topic, totals, weights, _, alpha, beta = map(np.asarray, conditional[:7])
    docs, words, own, _ = map(np.asarray, tokens)
    draws, results = np.asarray(draws), []
    for tile, lane in zip(*np.nonzero(words != PADDING), strict=True):
        doc, word = docs[tile], words[tile, lane]
        expected = exact.conditional(
            doc_topic[doc], word_topic[word], totals, weights[doc].astype(float),
            own[tile, lane], alpha, beta, len(word_topic),
        )  # fmt: skip
        observed = np.bincount(draws[:, tile, lane], minlength=len(totals))
        results.append(exact.chi_square(observed, expected))
    statistics, freedoms = np.transpose([result for result in results if result[1]])
    assert stats.chi2.sf(statistics, freedoms).min() > SIGNIFICANCE / len(results)
    assert stats.chi2.sf(statistics.sum(), freedoms.sum()) > SIGNIFICANCE
    assert (draws[:, words == PADDING] == own[words == PADDING]).all()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "n_topics", "epsilon", "max_tries"),
    [
        ("dense", 50, 0.0, 1),
        ("dense", 1100, 0.0, 1),
        ("rejection", 50, 0.0, 4),
        ("rejection", 50, 2 / 50, 4),
        ("rejection", 50, 1.0, 4),
        ("rejection", 50, "snug", 1),
        ("rejection", 50, 2 / 50, 1),
        ("rejection", 300, 2 / 300, 4),  # a tree of two levels
        ("rejection", 1100, 2 / 1100, 4),  # a tree of three levels
    ],
)
def test_each_token_of_a_wide_round_follows_its_own_conditional(name, n_topics, epsilon, max_tries):
    conditional, tokens = wide_round(n_topics, epsilon)
    draws, tally = draw_repeatedly(conditional, tokens, name, max_tries)
    assert_draws_match_conditionals(conditional, tokens, draws)
    rejects = name == "rejection" and epsilon != 0
    assert (tally.rejections.sum() > 0) == rejects
    assert (tally.fallbacks.sum() > 0) == rejects


def test_a_snug_epsilon_lies_on_the_flat_part_of_the_weights():
    weights = jnp.array([[0.125] * 8, [0.79] + [0.03] * 7, [1] + [0] * 7])
    np.testing.assert_allclose(rejection.snug_epsilon(weights, 2 / 8), [0.125, 0.03, 0])


def test_tokens_of_a_round_are_drawn_independently():
    conditional, tokens = wide_round(50, 2 / 50)
    draws, _ = draw_repeatedly(conditional, tokens, "rejection", 4)
    stays = np.asarray(draws)[:, np.asarray(tokens.real)] < 25
    stays = stays[:, (stays.mean(axis=0) > 0.1) & (stays.mean(axis=0) < 0.9)]
    correlations = np.corrcoef(stays.T)[np.triu_indices(stays.shape[1], 1)]
    assert np.abs(correlations).max() < 5 / np.sqrt(len(draws))


def test_the_chunk_size_does_not_change_a_draw(monkeypatch):
    conditional, tokens = wide_round(50, 2 / 50)

    def race():
        seed = jnp.array([3, 4], jnp.uint32)
        return jax.jit(lambda: sparse_parts.race(seed, conditional, tokens))()[0]

    whole = race()
    monkeypatch.setattr(sparse_parts, "_CHUNK_TOKENS", 12)
    np.testing.assert_array_equal(race(), whole)
