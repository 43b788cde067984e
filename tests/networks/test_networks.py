"""The parts of the neural models, against values by hand and independent forms of them."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from scipy import optimize, sparse, special, stats

from medjax.engines import autoencoder, descent
from medjax.engines.minibatches import make_documents
from medjax.models import autoencoders, nstc, stc
from medjax.networks import gaussians, latents, layers, simplex, softmax, topics

KEY = jax.random.key(0)
COUNTS = np.array([[3, 0, 1, 0, 2, 1, 1], [0, 1, 0, 0, 0, 0, 0], [1, 1, 0, 4, 0, 0, 2]])
FREQUENCIES = (COUNTS.sum(axis=0) / COUNTS.sum()).astype(np.float32)
DOCUMENTS = make_documents(sparse.csr_array(COUNTS), np.zeros((3, 0), "f4"), 3)
ROWS = DOCUMENTS.strata[:, 0]
CONSTANTS = autoencoder.Constants(autoencoder.Hyper(), FREQUENCIES, np.eye(7, 3, dtype="f4"))


@pytest.fixture(scope="module")
def batch():
    return jax.jit(DOCUMENTS.minibatch)(ROWS)


def normal(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape).astype(np.float32)


def built(design, n_topics=3):
    config = autoencoder.Autoencoder(design, n_topics, 5)
    return config, *jax.jit(config.build)(KEY, CONSTANTS)


@pytest.mark.parametrize(("n_docs", "batch_size"), [(1, 8), (64, 8), (101, 7)])
def test_an_epoch_holds_every_document_whole(n_docs, batch_size):
    rng = np.random.default_rng(n_docs)
    counts = rng.poisson(rng.lognormal(-2, 1.5, (n_docs, 1)), (n_docs, 90)) + np.eye(1, 90, 89, int)
    documents = make_documents(sparse.csr_array(counts), np.arange(n_docs)[:, None], batch_size)

    @jax.jit
    def epoch(key):
        return jax.vmap(documents.minibatch)(documents.epoch(key))

    (words, values, owners), features = jax.device_get(epoch(KEY))
    docs, found = features[..., 0], np.zeros((*features.shape[:2], 90))
    np.add.at(found, (np.arange(len(docs))[:, None, None], owners[..., None], words), values)
    np.testing.assert_array_equal(found, counts[docs])
    assert set(docs.ravel()) == set(range(n_docs))
    assert docs.size < n_docs + len(docs)
    assert docs.shape[1] <= batch_size
    other = np.asarray(epoch(jax.random.key(1)).features[..., 0])
    assert n_docs == 1 or {*map(tuple, docs)} != {*map(tuple, other)}


def test_the_softmax_likelihood_and_its_slopes_are_those_of_the_dense_formula(batch):
    def ours(inputs, table):
        return softmax.log_likelihood(inputs, table, *batch.pairs) @ normal(3, seed=3)

    def dense(inputs, table):
        return (COUNTS[ROWS] * jax.nn.log_softmax(inputs @ table.T)).sum(1) @ normal(3, seed=3)

    for scale in (1, 100):
        arguments = scale * normal(3, 4), normal(7, 4, seed=1)
        found, wanted = (jax.jit(jax.value_and_grad(f, (0, 1)))(*arguments) for f in (ours, dense))
        for pair in zip(jax.tree.leaves(found), jax.tree.leaves(wanted), strict=True):
            np.testing.assert_allclose(*pair, rtol=1e-4, atol=1e-3)


def test_scholars_decoder_starts_as_prodldas_which_is_a_softmax_of_batch_norm(batch):
    codes, table = special.softmax(normal(3, 3), axis=1), normal(7, 3, seed=1)
    norm, state = eqx.nn.make_with_state(eqx.nn.BatchNorm)(7, "docs", 1e-3, False, mode="batch")
    logits = jax.vmap(norm, (0, None), (0, None), axis_name="docs")(codes @ table.T, state)[0]
    for design in (autoencoders.PRODLDA, autoencoders.SCHOLAR):
        config, weights, buffers = built(design)
        weights = weights._replace(topics=lambda: table, background=np.zeros(7))
        decoder = config.decoder(weights, buffers._replace(codes=layers.Moments.of(codes)))
        wanted = (COUNTS[ROWS] * special.log_softmax(logits, axis=1)).sum(axis=1)
        np.testing.assert_allclose(config.likelihood(decoder, codes, batch), wanted, rtol=1e-4)


def test_nvdm_without_weights_is_the_unigram_model(batch):
    config, weights, buffers = built(autoencoders.NVDM)
    decoder = config.decoder(weights._replace(topics=lambda: np.zeros((7, 3))), buffers)
    found = jax.jit(config.likelihood)(decoder, normal(3, 3), batch)
    np.testing.assert_allclose(found, COUNTS[ROWS] @ np.log(FREQUENCIES), rtol=1e-5)


def test_the_bound_is_the_elbo_and_under_the_likelihood_by_quadrature(batch, monkeypatch):
    monkeypatch.setattr(autoencoder, "_BOUND_SAMPLES", 20_000)
    config, weights, buffers = built(autoencoders.NVDM, n_topics=1)
    decoder = autoencoder.Decoder(normal(7, 1), np.log(FREQUENCIES))
    bound = jax.jit(config.bound)(weights, buffers, decoder, config.prior(1), batch)[:, 0]
    posterior, (nodes, masses) = (
        config.posterior(weights, buffers, batch),
        special.roots_hermitenorm(80),
    )

    def fits(h):
        logs = special.log_softmax(h[..., None] * decoder.table[:, 0] + decoder.bias, axis=-1)
        return (COUNTS[ROWS, None] * logs).sum(axis=-1)

    masses /= masses.sum()
    elbo = fits(np.asarray(posterior.mean + posterior.spread * nodes)) @ masses
    np.testing.assert_allclose(bound, elbo - gaussians.kl(posterior, config.prior(1)), rtol=0.01)
    assert (bound < np.log(np.exp(fits(nodes[None])) @ masses)).all()


def test_a_mixture_is_the_sum_over_every_assignment_of_topics(batch):
    config, weights, buffers = built(autoencoders.GSM, n_topics=2)
    decoder, codes = jax.jit(config.decoder)(weights, buffers), special.softmax(normal(3, 2), 1)
    found, phi = jax.jit(config.likelihood)(decoder, codes, batch), np.asarray(decoder.table, float)
    np.testing.assert_allclose(phi.sum(axis=0), 1, rtol=1e-5)
    for theta, counts, value in zip(codes, COUNTS[ROWS], found, strict=True):
        words = np.repeat(np.arange(7), counts)
        joint = [np.prod(theta[[*z]] * phi[words, z]) for z in np.ndindex((2,) * len(words))]
        assert value == pytest.approx(np.log(sum(joint)), rel=1e-4)


def test_stick_breaking():
    breaks = jax.jit(simplex.break_stick)
    np.testing.assert_allclose(breaks(np.zeros(4), 4), [1 / 2, 1 / 4, 1 / 8, 1 / 8], rtol=1e-5)
    np.testing.assert_allclose(breaks(np.zeros(4), 2), [1 / 2, 1 / 2, 0, 0], rtol=1e-5)
    np.testing.assert_allclose(breaks(simplex.even_breaks(4, 3), 3), [*[1 / 3] * 3, 0], rtol=1e-5)
    np.testing.assert_allclose(breaks(10 * normal(50, 40), 33).sum(axis=1), 1, rtol=1e-4)


def test_recurrent_sticks_with_fixed_directions_are_gsbs():
    recurrent = latents.RecurrentSticks(KEY, 4)
    fixed = eqx.tree_at(lambda x: x.linear.weight, latents.Sticks(KEY, 4), recurrent.directions())
    np.testing.assert_allclose(recurrent(normal(5, 4), 4), fixed(normal(5, 4), 4), rtol=1e-5)


def test_sparsemax_is_the_projection_that_a_sort_gives_and_has_its_slope():
    np.testing.assert_allclose(simplex.sparsemax(jnp.array([1, 0.5, -1])), [0.75, 0.25, 0])
    x = normal(6, 200) * np.logspace(-3, 2, 6, dtype="f4")[:, None]
    found, wanted = (
        jax.jit(lambda x, f=f: jax.jvp(f, (x,), (normal(6, 200, seed=1),)))(x)
        for f in (simplex.sparsemax, jax.vmap(optax.projections.projection_simplex))
    )
    np.testing.assert_allclose(found, wanted, atol=1e-4)


def test_the_gaussian_for_a_dirichlet_and_the_distances_from_it():
    flat = gaussians.laplace_dirichlet(np.ones(5))
    np.testing.assert_allclose([flat.mean, flat.spread**2], [[0] * 5, [1 - 1 / 5] * 5], atol=1e-6)
    prior = gaussians.laplace_dirichlet(np.array([0.5, 1, 3], "f4"))
    posterior = gaussians.Gaussian(normal(3), normal(3, seed=1))
    many = posterior._replace(mean=np.tile(posterior.mean, (200_000, 1)))
    draws = np.asarray(jax.jit(many.draw)(np.uint32([1, 2]), 0))
    ours, theirs = (stats.norm.logpdf(draws, x.mean, x.spread).sum(1) for x in (posterior, prior))
    assert gaussians.kl(posterior, prior) == pytest.approx((ours - theirs).mean(), rel=0.02)
    assert gaussians.kl(prior, prior) == gaussians.wasserstein(prior, prior) == 0
    assert gaussians.wasserstein(
        gaussians.Gaussian(np.array([3.0]), np.log([4.0])), gaussians.standard(np.ones(1))
    ) == pytest.approx(10)


def test_the_penalties_by_hand():
    table, vectors = np.array([[3.0, 0], [4, 0], [0, 2]]), np.array([[1.0, 0], [1, 0], [0, 1]])
    assert topics.incoherence(lambda: table, vectors) == pytest.approx(-(7 / 5 + 1))
    factored = topics.Factored(KEY, 3, 4)
    square = eqx.tree_at(lambda x: x.topics.weights, factored, np.r_[np.eye(2), -np.eye(2)])
    angles = np.array([np.pi / 2, np.pi / 2, np.arccos(0.999)])
    assert topics.sameness(square, None) == pytest.approx(angles.var() - angles.mean(), rel=1e-3)


def test_dropout_drops_its_share_and_keeps_the_mean():
    kept = jax.jit(layers.dropout)(np.uint32([1, 2]), 0, np.ones((300, 300)), 0.25)
    assert [(kept == 0).mean(), kept.mean()] == pytest.approx([0.25, 1], abs=0.01)


def test_an_untied_word_uses_one_topic_and_that_is_the_optimum(batch):
    phi, hyper = special.softmax(normal(7, 3).astype(float), axis=0), stc.Hyper(0, 0.01, 0, 0)
    codes = np.asarray(nstc.NSTC(3, 0).codes(phi[batch.pairs.words], batch, hyper)[0])
    for word, count, code in zip(
        *(np.asarray(x)[:, 0] for x in (*batch.pairs[:2], codes)), strict=True
    ):

        def loss(s, row=phi[word], count=count):
            return s @ row - count * np.log(s @ row + stc.FLOOR) + 0.01 * s.sum()

        best = optimize.minimize(loss, np.ones(3), bounds=[(0, None)] * 3, tol=1e-14).x
        np.testing.assert_allclose(code, best, rtol=1e-3, atol=1e-4)
        paper = np.eye(3)[phi[word].argmax()] * count / (phi[word].max() + 0.01)
        np.testing.assert_allclose(code, paper, rtol=2e-3)


def test_the_core_trains_under_vmap_and_lowers_for_accelerators():
    config, data = (
        autoencoder.Autoencoder(autoencoders.PRODLDA, 3, 5),
        descent.Data(*[DOCUMENTS] * 2),
    )

    def train(rate):
        inputs = (data, descent.Schedule(rate, 0.9, 0), CONSTANTS, config)
        state, keys = descent.init(KEY, *inputs), jax.random.split(KEY, 60)
        return jax.lax.scan(lambda x, key: descent.step(key, x, *inputs), state, keys)[
            1
        ].training_loss

    traced = jax.jit(jax.vmap(train)).trace(np.array([1e-9, 0.03], "f4"))
    still, moved = traced.lower().compile()(np.array([1e-9, 0.03], "f4"))
    assert moved[-20:].mean() < still[-20:].mean() - 1
    assert "stablehlo" in traced.lower(lowering_platforms=("cuda", "tpu")).as_text()
