"""LDA with fixed or learnt priors, and the correlated topic model."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import optimize, special, stats

import medjax
from medjax.arrays import draws
from medjax.arrays.sharding import Shards
from medjax.data.dataset import Dataset
from medjax.duals.features import Features
from medjax.metrics.topics import match
from medjax.models import lda
from medjax.regularizers import correlated, learnt_priors
from medjax.report.summary import summarise

RNG = np.random.default_rng(0)
BARS = np.vstack([np.kron(np.eye(5), np.ones(5)), np.kron(np.ones(5), np.eye(5))]) / 5
BAR_COUNTS = RNG.multinomial(100, RNG.dirichlet([0.3] * 10, 500) @ BARS)


def test_it_finds_the_bars_and_learns_their_prior():
    model = medjax.LDA(n_topics=10, n_iter=300, learn_priors=True, beta=0.02).fit(BAR_COUNTS)
    assert match(BARS, model.topic_word_)[1].min() > 0.9
    assert (model.settings_.alpha, model.settings_.beta) == (pytest.approx(0.3, abs=0.05), 0.02)


def test_one_topic_is_the_smoothed_unigram():
    weights = BAR_COUNTS.sum(axis=0) + 3
    topic_word = medjax.LDA(n_topics=1, n_iter=2, beta=3).fit(BAR_COUNTS).topic_word_
    np.testing.assert_allclose(topic_word[0], weights / weights.sum())


def test_the_fixed_point_is_the_likeliest_prior():
    counts = RNG.multinomial(40, RNG.dirichlet([0.7] * 6, 300))

    def loss(prior):
        return -stats.dirichlet_multinomial.logpmf(counts, [prior] * 6, 40).sum()

    found = learnt_priors.fixed_point(0.1, counts, counts.sum(axis=1), 6, Shards(), n_steps=300)
    assert found == pytest.approx(optimize.minimize_scalar(loss, bounds=(0.01, 9)).x, rel=1e-3)


def test_a_documents_logits_match_quadrature():
    mean, covariance = np.array([0.5, -0.5]), np.array([[1.0, 0.6], [0.6, 2.0]])
    counts, docs = jnp.tile(jnp.array([1.0, 4.0]), (20_000, 1)), jnp.arange(20_000)
    start = correlated.State(0 * counts, *map(jnp.array, (mean, np.linalg.inv(covariance))), 0, 0)

    def sweep(state, seed):
        return state._replace(logits=correlated.draw_logits(seed, state, counts, docs)), None

    logits = jax.lax.scan(sweep, start, draws.make_seeds(jax.random.key(0), 30))[0].logits
    grid = np.stack(np.meshgrid(*[np.linspace(-8, 8, 300)] * 2), axis=-1).reshape(-1, 2)
    logs = stats.multivariate_normal(mean, covariance).logpdf(grid)
    weights = special.softmax(logs + special.log_softmax(grid, axis=1) @ [1, 4])
    np.testing.assert_allclose(logits.mean(axis=0), weights @ grid, atol=0.03)
    np.testing.assert_allclose(np.cov(logits.T), np.cov(grid.T, aweights=weights), atol=0.04)


def test_sweeps_between_redraws_of_the_data_keep_the_prior():
    """Geweke's test: Σ⁻¹ stays Wishart, and μ normal given it."""

    def sweep(state, key):
        data_key, logits_key, prior_key = jax.random.split(key, 3)
        counts = jax.nn.one_hot(jax.random.categorical(data_key, state.logits, shape=(3, 4)), 2)
        seed = draws.make_seeds(logits_key, 1)[0]
        logits = correlated.draw_logits(seed, state, counts.sum(axis=0), jnp.arange(4))
        prior = correlated.draw_prior(prior_key, Features(logits, jnp.ones(4, bool)))
        return correlated.State(logits, *prior, 0), prior[:2]

    start = correlated.State(jnp.zeros((4, 2)), jnp.zeros(2), jnp.eye(2), jnp.eye(2), 0)
    samples = jax.lax.scan(sweep, start, jax.random.split(jax.random.key(0), 60_000))[1]
    means, precisions = (np.asarray(part)[100::60] for part in samples)
    assert stats.kstest(precisions[:, 0, 0], stats.chi2(4).cdf).pvalue > 1e-4
    distances = np.einsum("ni,nij,nj->n", means, precisions, means)
    assert stats.kstest(distances, stats.chi2(2).cdf).pvalue > 1e-4


@pytest.mark.slow
def test_planted_correlations_have_their_signs_and_reach_the_report():
    topic_word = np.kron(np.eye(4), np.full(8, 1 / 8))
    covariance = 3 * np.kron(np.eye(2), [[1, 0.7], [0.7, 1]])
    theta = special.softmax(RNG.multivariate_normal(np.zeros(4), covariance, 1000), axis=1)
    counts = RNG.multinomial(80, theta @ topic_word)
    model = medjax.CorrelatedTopicModel(n_topics=4, n_iter=300, alpha=0.5).fit(counts)
    order, cosines = match(topic_word, model.topic_word_)
    assert cosines.min() > 0.9
    np.testing.assert_array_equal(
        model.topic_correlation_[np.ix_(order, order)] > 0, covariance > 0
    )
    assert np.abs(model.transform(counts)[:, order] - theta).mean() < 0.04
    topics = summarise(model, Dataset(model.count(counts).counts, [None] * 1000), "")["topics"]
    assert [other for other, _ in topics[order[0]]["related"]] == [order[1]]


@pytest.mark.parametrize("shape", [1.0, 3.5, 1e5])
def test_gamma_draws_have_their_distribution(shape):
    found = draws.gamma(draws.make_seeds(jax.random.key(0), 1)[0], jnp.full(20_000, shape))
    assert stats.kstest(found, stats.gamma(shape).cdf).pvalue > 1e-4


def test_doc_start_is_the_share_of_a_document_that_starts_in_one_topic(planted):
    model = medjax.LDA(n_topics=200)
    (corpus, regularizer, hyper), config = model.core_arguments(model.prepare(planted.counts))
    init = jax.jit(lda.init, static_argnames="config")
    for share, largest in ((0.0, 0.05), (0.7, 0.7)):
        state = init(
            jax.random.key(0), corpus, regularizer, hyper._replace(doc_start=share), config
        )
        counts = np.asarray(state.chain.counts.doc_topic)
        assert counts.max(axis=1).sum() / counts.sum() == pytest.approx(largest, abs=0.03)
        assert len(set(counts.argmax(axis=1))) > 60


def many_subjects(n_subjects, seed=0):
    """Counts in which each document has two subjects, of ten words each; and those subjects."""
    rng, subjects = np.random.default_rng(seed), np.kron(np.eye(n_subjects), np.full(10, 0.1))
    return rng.multinomial(30, subjects[rng.integers(n_subjects, size=(600, 2))].mean(1)), subjects


@pytest.mark.parametrize("seed", range(3))
def test_a_spectral_start_finds_every_subject_within_a_few_sweeps(seed):
    counts, subjects = many_subjects(20, seed)
    model = medjax.LDA(n_topics=20, n_iter=5, random_state=seed)
    assert match(subjects, model.fit(counts).topic_word_)[1].min() > 0.95
    model.set_params(spectral_start=False)
    assert match(subjects, model.fit(counts).topic_word_)[1].min() < 0.8


@pytest.mark.parametrize("n_topics", [20, 21])
@pytest.mark.slow
def test_one_seed_word_brings_its_whole_subject(n_topics):
    counts, _ = many_subjects(20)
    order = np.random.default_rng(1).permutation(20)[:10]
    model = medjax.SeededLDA(seed_words=[[10 * x] for x in order], n_topics=n_topics).fit(counts)
    shares = model.topic_word_.reshape(n_topics, 20, 10).sum(axis=2)
    assert shares[np.arange(10), order].min() > 0.9


@pytest.mark.slow
def test_it_stops_once_it_has_converged_and_resumes_to_the_same_end(tmp_path):
    counts, _ = many_subjects(20)
    model = medjax.LDA(n_topics=20, tolerance=0.05).fit(counts)
    fixed = medjax.LDA(n_topics=20, n_iter=100).fit(counts)
    assert (len(model.history_), model.settings_.n_iter, fixed.settings_.tolerance) == (100, 500, 0)
    np.testing.assert_array_equal(model.word_topic_counts_, fixed.word_topic_counts_)

    strict = medjax.LDA(n_topics=20, tolerance=1e-9, n_iter=143)
    whole = strict.fit(counts, checkpoint=medjax.Checkpoint(tmp_path, seconds=99)).topic_word_
    assert (len(strict.history_), strict.settings_.samples) == (143, 12)
    strict.fit(counts, checkpoint=medjax.Checkpoint(tmp_path, resume=True))
    np.testing.assert_array_equal(strict.topic_word_, whole)


@pytest.mark.slow
def test_the_correlated_model_leaves_its_warm_up_before_it_may_stop():
    counts, _ = many_subjects(20)
    early, fixed = (
        medjax.CorrelatedTopicModel(n_topics=20, **settings).fit(counts)
        for settings in ({"tolerance": 9}, {"n_iter": 100})
    )
    np.testing.assert_array_equal(early.topic_correlation_, fixed.topic_correlation_)
