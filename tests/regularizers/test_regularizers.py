"""Each kind of regulariser against enumeration, and each solver against an independent one."""

import itertools
from functools import partial
from typing import NamedTuple

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import integrate, optimize, special, stats
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC, LinearSVR

from medjax.corpus import PADDING, Schedule, make_corpus
from medjax.duals import hinge, rules
from medjax.engines import gibbs
from medjax.models import lda
from medjax.regularizers import augmented, smooth
from medjax.regularizers.augmented import Augmented
from medjax.regularizers.base import Linear, View
from medjax.regularizers.knowledge import ClassTopics, SeedWords, Sparsity
from medjax.regularizers.max_margin import MaxMargin
from tests import exact, synthetic

pytestmark = pytest.mark.slow
SIGNIFICANCE = 1e-4
TINY = make_corpus([[2, 1, 0], [0, 1, 1]], Schedule(block_tokens=1, rounds=1, lanes=1))
DOCS, WORDS = np.ravel(TINY.tile_docs), np.ravel(TINY.words)
STATES = np.array(list(itertools.product(range(3), repeat=5)))
HYPER = lda.Hyper(alpha=0.5, beta=0.3, epsilon=0.4)
COEF = np.array([[2.0, -1.5, 0.3], [-1.0, 0.5, 2.5], [0.0, 1.0, -2.0]], np.float32)
SIGNS = np.array([[1, -1, -1], [-1, -1, 1]], np.int8)
VALUES, KNOWN = np.array([[1.0], [-0.7]], np.float32), np.ones((2, 1), np.int8)


def assert_samples(log_factor, regularizer, own, sampler=None, redraw=lambda key, own, view: own):
    """The chain visits each assignment as LDA's posterior times exp(`log_factor`) says."""

    def sweep(state, key):
        own_key, key = jax.random.split(key)
        own = redraw(own_key, state.regularizer, View(TINY, state.chain.counts))
        state = lda.State(state.chain, own)
        state, _ = lda.update_topics(key, state, TINY, regularizer, HYPER, lda.Config(3, sampler))
        return state, state.chain.topics.reshape(-1)

    start = lda.State(gibbs.random_chain(jax.random.key(0), TINY, 3), own)
    keys = jax.random.split(jax.random.key(1), 80_000)
    samples = np.asarray(jax.jit(lambda: jax.lax.scan(sweep, start, keys)[1])())[40::10]
    visits = np.bincount(np.ravel_multi_index(samples.T, [3] * 5), minlength=3**5)
    plain = exact.posterior(DOCS, WORDS, 3, np.ones((2, 3)), HYPER.alpha, HYPER.beta)
    posterior = plain * np.exp([log_factor(topics) for topics in STATES])
    assert exact.p_value(visits, posterior / posterior.sum()) > SIGNIFICANCE
    assert exact.p_value(visits, plain) < SIGNIFICANCE


def scores(topics, coef=COEF):
    return np.array([coef[:, topics[doc == DOCS]].mean(axis=1) for doc in (0, 1)])


@pytest.mark.parametrize("sampler", ["dense", "rejection"])
def test_seed_words_sample_their_enumerated_posterior(sampler):
    seeds = SeedWords(np.array([0, 1]), np.array([2, 0]), 1.5)
    rewarded = lambda z: ((WORDS == 0) & (z == 2)) | ((WORDS == 1) & (z == 0))  # noqa: E731
    assert_samples(lambda topics: 1.5 * rewarded(topics).sum(), seeds, None, sampler)


@pytest.mark.parametrize("sampler", ["dense", "rejection"])
def test_disclda_samples_its_enumerated_posterior(sampler):
    regularizer = ClassTopics(np.array([[1], [-1]], np.int8), np.array([[-1, 1, 0]], np.int8))
    assert_samples(lambda z: -np.inf if (z == DOCS).any() else 0, regularizer, None, sampler)


THETA = np.array([[0.6, 0.3, 0.1], [0.1, 0.2, 0.7]], np.float32)
WORD_PRIORS = np.array([[2, 0.1, 0.5], [0.2, 1, 0.1], [0.1, 0.3, 3]], np.float32)


def log_polya(rows, topics, priors, axis):
    """The log probability of the draws, under Dirichlet priors along `axis`."""
    counts = np.zeros(priors.shape)
    np.add.at(counts, (rows, topics), 1)
    totals = special.gammaln((counts + priors).sum(axis)) - special.gammaln(priors.sum(axis))
    return (special.gammaln(counts + priors) - special.gammaln(priors)).sum() - totals.sum()


class PriorForEachDocument(NamedTuple):
    def doc_term(self, state, view, docs, counts):
        return counts + jnp.asarray(THETA)[docs]


class WithLabelFactor(PriorForEachDocument):
    def log_factor(self, state, view, docs, counts):
        return jnp.asarray(COEF)[docs]


class WithPriorForEachWord(PriorForEachDocument):
    def word_term(self, state, view, words, counts, totals):
        return (counts + jnp.asarray(WORD_PRIORS)[words]) / (totals + WORD_PRIORS.sum(axis=0))


@pytest.mark.parametrize("kind", [PriorForEachDocument, WithLabelFactor, WithPriorForEachWord])
def test_replaced_terms_sample_their_enumerated_posterior(kind):
    def log_ratio(z):
        ratio = log_polya(DOCS, z, THETA, 1) - log_polya(DOCS, z, np.full((2, 3), HYPER.alpha), 1)
        if kind is WithPriorForEachWord:
            flat = np.full((3, 3), HYPER.beta)
            ratio += log_polya(WORDS, z, WORD_PRIORS, 0) - log_polya(WORDS, z, flat, 0)
        return ratio + (kind is WithLabelFactor) * COEF[DOCS, z].sum()

    assert_samples(log_ratio, kind(), None)


def test_the_rejection_sampler_refuses_a_replaced_term():
    with pytest.raises(ValueError, match="only for LDA's own two terms"):
        assert_samples(None, PriorForEachDocument(), None, "rejection")


@pytest.mark.parametrize(
    ("term", "labels", "log_factor"),
    [
        (
            augmented.Margin(SIGNS, 0.4, 1.5),
            SIGNS,
            lambda z: -0.8 * np.maximum(1.5 - SIGNS * scores(z), 0).sum(),
        ),
        (
            augmented.Tube(VALUES, 0.8, 0.3),
            KNOWN,
            lambda z: -1.6 * np.maximum(np.abs(VALUES - scores(z, COEF[:1])) - 0.3, 0).sum(),
        ),
    ],
    ids=["hinge", "tube"],
)
def test_augmentation_samples_the_enumerated_loss_that_it_stands_for(term, labels, log_factor):
    def redraw(key, own, view):
        drawn = term.draw(key, view.features.scores(own.coef), True, view)
        return augmented.State(own.coef, *drawn[:2])

    own = augmented.State(COEF[: labels.shape[1]], *np.zeros((2, *labels.shape), np.float32))
    assert_samples(log_factor, Augmented(labels, term), own, redraw=redraw)


def test_slda_regression_samples_its_enumerated_posterior():
    noise = 0.4
    own = augmented.State(COEF[:1], VALUES / noise, np.full((2, 1), 1 / noise, np.float32))
    assert_samples(
        lambda z: stats.norm.logpdf(VALUES, scores(z, COEF[:1]), noise**0.5).sum(),
        Augmented(KNOWN, augmented.Normal(VALUES)),
        own,
    )
    linear, quadratic, _ = augmented.Normal(VALUES).draw(
        None, VALUES + 2, KNOWN > 0, View(TINY, None)
    )
    np.testing.assert_allclose([linear * 4, quadratic * 4], [VALUES, KNOWN], rtol=1e-6)


@pytest.mark.parametrize(
    ("loss", "log_likelihood"),
    [
        (smooth.softmax, lambda s: special.log_softmax(s, axis=1)[SIGNS > 0]),
        (smooth.logistic, lambda s: special.log_expit(SIGNS * s)),
    ],
    ids=["softmax", "logistic"],
)
def test_slda_classes_sample_their_enumerated_posterior(loss, log_likelihood):
    regularizer = smooth.Likelihood(SIGNS, 1.0, smooth.Objective(loss))
    assert_samples(
        lambda z: log_likelihood(scores(z, 2 * COEF)).sum(), regularizer, Linear(2 * COEF)
    )


@pytest.mark.parametrize("mean", [0.01, 1.0, 1000.0])
def test_the_inverse_gaussian_has_its_distribution(mean):
    draws = augmented.inverse_gaussian(jax.random.key(0), jnp.full(20_000, mean))
    assert stats.kstest(draws, stats.invgauss(mean).cdf).pvalue > SIGNIFICANCE


@pytest.mark.parametrize("gap", [-1.3, 0.2, 2.0])
def test_the_hinge_is_a_mixture_of_normals(gap):
    mixed = integrate.quad(lambda x: stats.norm.pdf(0.7 * gap, -x, x**0.5), 0, np.inf)[0]
    assert mixed == pytest.approx(np.exp(-1.4 * max(gap, 0)))


@pytest.fixture(scope="module")
def view():
    """Noisy proportions, with an empty document."""
    counts = np.random.default_rng(0).poisson(np.random.default_rng(1).gamma(0.6, 5, (200, 5)))
    counts[3] = 0
    corpus = make_corpus(counts)
    return View(corpus, gibbs.make_chain(jnp.maximum(corpus.words, 0), corpus, 5).counts)


def features_and_scores(view, n_tasks):
    rng, counts = np.random.default_rng(2), np.asarray(view.counts.doc_topic, float)
    features = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    return features, features @ rng.normal(0, 3, (5, n_tasks)) + rng.normal(0, 0.7, (200, n_tasks))


def one_class_each(scores):
    return np.where(scores == scores.max(axis=1, keepdims=True), 1, -1).astype(np.int8)


def test_the_weights_are_drawn_from_their_normal(view):
    features, linear = features_and_scores(view, 2)
    quadratic = np.random.default_rng(3).random((200, 2))
    draw = partial(augmented.draw_coef, view=view, linear=linear, quadratic=quadratic, variance=2.0)
    draws = np.asarray(jax.jit(jax.vmap(draw))(jax.random.split(jax.random.key(0), 4000)))
    for task in range(2):
        precision = np.eye(5) / 2 + features.T * quadratic[:, task] @ features
        gaps = draws[:, task] - np.linalg.solve(precision, linear[:, task] @ features)
        distances = np.einsum("ij,jk,ik->i", gaps, precision, gaps)
        assert stats.kstest(distances, stats.chi2(5).cdf).pvalue > SIGNIFICANCE


def solve(view, labels, c, margin, rule):
    """The duals after 1, 2, 3 and 2,000 passes, and the last κ."""
    problem = hinge.Problem(*view.features[:2], labels, c, margin)
    ascend = jax.jit(lambda n: hinge.ascend(jax.random.key(0), problem, 0.0 * labels, n, rule=rule))
    results = [ascend(n) for n in (1, 2, 3, 2000)]
    duals = [float(ascent.dual.sum()) for _, ascent in results]
    assert duals == sorted(duals)
    return duals[-1], np.asarray(results[-1][0].coef)


def test_crammer_singer_matches_liblinear(view):
    features, truth = features_and_scores(view, 4)
    labels, real = one_class_each(truth), features.any(axis=1)
    dual, coef = solve(view, labels, 1.5, 2.0, rules.CrammerSinger())
    # A margin of 2 and a weight of 2c are LIBLINEAR's margin of 1 and C = c, with κ doubled.
    peer = LinearSVC(C=1.5, multi_class="crammer_singer", fit_intercept=False, tol=1e-8)
    peer.fit(features[real], truth.argmax(axis=1)[real])
    np.testing.assert_allclose(coef, 2 * peer.coef_, atol=0.02)
    s = features[real] @ coef.T
    losses = (s + 2 * (labels[real] < 0)).max(axis=1) - s[labels[real] > 0]
    assert dual == pytest.approx((coef**2).sum() / 2 + 3 * losses.sum(), rel=1e-3)


def test_the_insensitive_loss_matches_liblinear(view):
    features, values = features_and_scores(view, 1)
    known = (np.arange(200) % 9 > 0)[:, None]
    dual, coef = solve(view, known.astype(np.int8), 1.5, 0.3, rules.Insensitive(values))
    rows = features.any(axis=1) & known[:, 0]
    peer = LinearSVR(C=3, epsilon=0.3, fit_intercept=False, tol=1e-9, max_iter=10**6)
    np.testing.assert_allclose(coef[0], peer.fit(features[rows], values[rows, 0]).coef_, atol=0.02)
    losses = np.maximum(np.abs(features @ coef.T - values) - 0.3, 0)[rows]
    assert dual == pytest.approx((coef**2).sum() / 2 + 3 * losses.sum(), rel=1e-3)


def test_the_smooth_loss_matches_logistic_regression_and_pulls_down_its_gradient(view):
    features, truth = features_and_scores(view, 4)
    labels, real = one_class_each(truth), features.any(axis=1)
    regularizer = smooth.Smooth(labels, 2.0, smooth.Objective(smooth.softmax, steps=400))
    state, _ = jax.jit(regularizer.update)(None, regularizer.init(None, view), view)
    peer = LogisticRegression(C=2, fit_intercept=False, tol=1e-8, max_iter=1000)
    peer.fit(features[real], truth.argmax(axis=1)[real])
    np.testing.assert_allclose(state.coef, peer.coef_, atol=0.05)

    coef, length = np.asarray(state.coef, float), int(view.corpus.doc_lengths[7])
    loss = lambda x: -2 * special.log_softmax(coef @ x)[truth[7].argmax()]  # noqa: E731
    expected = special.softmax(-optimize.approx_fprime(features[7], loss) / length)
    weights = regularizer.doc_weights(state, view, jnp.array([7]))
    np.testing.assert_allclose(weights[0], expected, rtol=1e-3)


def test_sparsity_weighs_by_a_power_of_the_counts(view):
    expected = (np.asarray(view.counts.doc_topic[:4]) + 1.0) ** 0.5
    weights = Sparsity(0.5).doc_weights(None, view, jnp.arange(4))
    np.testing.assert_allclose(weights, expected / expected.sum(axis=1, keepdims=True), rtol=1e-5)


@partial(jax.jit, static_argnames="config")
def run(corpus, regularizer, config):
    hyper = lda.Hyper(0.1, 0.01, 2 / config.n_topics)
    state = lda.init(jax.random.key(0), corpus, regularizer, hyper, config)
    return jax.lax.scan(
        lambda state, key: lda.step(key, state, corpus, regularizer, hyper, config),
        state,
        jax.random.split(jax.random.key(1), 5),
    )[0].chain


def class_signs(planted):
    return np.where(np.array(planted.labels)[:, None] == synthetic.CLASSES, 1, -1).astype(np.int8)


@pytest.mark.parametrize(
    ("sampler", "build"),
    [
        ("rejection", lambda signs, weight: MaxMargin(signs, weight, 5.0)),
        ("dense", lambda signs, weight: MaxMargin(signs, weight, 5.0, rules.CrammerSinger())),
        ("dense", lambda y, c: MaxMargin(abs(y), c, 0.1, rules.Insensitive(1.0 * y))),
        ("dense", lambda signs, weight: smooth.Smooth(signs, weight)),
        ("dense", lambda signs, weight: Sparsity(weight)),
        ("dense", lambda signs, weight: SeedWords(np.array([3]), np.array([1]), weight)),
        ("rejection", lambda signs, weight: SeedWords(np.array([3]), np.array([1]), weight)),
    ],
    ids=["hinge", "crammer_singer", "tube", "smooth", "sparsity", "seeds", "seeds_rejection"],
)
def test_a_weight_of_0_gives_lda_draw_for_draw(planted, sampler, build):
    corpus, config = make_corpus(planted.counts), lda.Config(12, sampler)
    plain, real = run(corpus, None, config), np.asarray(corpus.words) != PADDING
    chex.assert_trees_all_equal(run(corpus, build(class_signs(planted), 0.0), config), plain)
    bent = run(corpus, build(class_signs(planted), 2.0), config)
    assert np.asarray(bent.topics != plain.topics)[real].any()


@pytest.mark.parametrize("platform", ["cuda", "tpu"])
def test_every_kind_lowers_for_accelerators(planted, platform):
    signs, corpus = class_signs(planted), make_corpus(planted.counts)
    for regularizer in (
        SeedWords(np.array([3]), np.array([1]), 1.0),
        Augmented(signs, augmented.Margin(signs, 1.0, 8.0)),
        smooth.Likelihood(signs, 1.0),
    ):
        exported = jax.export.export(
            jax.jit(partial(run, corpus, regularizer, lda.Config(12))), platforms=[platform]
        )
        assert "xf64>" not in (module := exported().mlir_module())
        assert "callback" not in module
