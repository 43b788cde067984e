"""MedLDA's `init` and `step` as pure functions."""

import os
import subprocess
import sys

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest

from medjax.corpus import PADDING, Schedule, make_corpus
from medjax.engines import gibbs
from medjax.models import lda, medlda
from medjax.samplers import dense
from tests import exact, synthetic

pytestmark = pytest.mark.optimised
N_TOPICS = 40
HYPER = medlda.Hyper(alpha=0.1, beta=0.01, c=1.0, margin=4.0, epsilon=2 / N_TOPICS)
FULL = medlda.Config(N_TOPICS, log_joint=True)


def run(key, corpus, labels, hyper, config):
    init_key, steps_key = jax.random.split(key)
    return jax.lax.scan(
        lambda state, key: medlda.step(key, state, corpus, labels, hyper, config),
        medlda.init(init_key, corpus, labels, hyper, config),
        jax.random.split(steps_key, 25),
    )


jitted_run = jax.jit(run, static_argnames="config")


@pytest.fixture(scope="module")
def inputs(planted):
    """Several blocks, so that documents straddle them."""
    labels = np.where(np.array(planted.labels)[:, None] == synthetic.CLASSES, 1, -1)
    return make_corpus(planted.counts, Schedule(block_tokens=2000)), labels.astype(np.int8)


@pytest.mark.slow
@pytest.mark.parametrize("name", medlda.VARIANTS)
def test_every_variant_learns_and_keeps_its_books(inputs, name):
    corpus, labels = inputs
    variant = medlda.VARIANTS[name]
    state, info = jitted_run(jax.random.key(0), *inputs, HYPER, FULL._replace(variant=variant))

    real = np.asarray(corpus.words) != PADDING
    docs = np.broadcast_to(np.asarray(corpus.tile_docs)[..., None], real.shape)[real]
    words, topics = np.asarray(corpus.words)[real], np.asarray(state.chain.topics)[real]
    doc_topic, word_topic = (
        np.zeros((corpus.n_docs, N_TOPICS)),
        np.zeros((corpus.n_words, N_TOPICS)),
    )
    np.add.at(doc_topic, (docs, topics), 1)
    np.add.at(word_topic, (words, topics), 1)
    recounted = (doc_topic, word_topic, word_topic.sum(axis=0))
    for counts, expected in zip(state.chain.counts, recounted, strict=True):
        assert jnp.issubdtype(counts.dtype, jnp.integer)
        np.testing.assert_array_equal(counts, expected)

    features = doc_topic / doc_topic.sum(axis=1, keepdims=True)
    multipliers, coef = map(np.asarray, state.classifier)
    np.testing.assert_allclose(coef, (multipliers * labels).T @ features, atol=1e-3)
    assert np.mean((features @ coef.T).argmax(axis=1) == labels.argmax(axis=1)) > 0.95

    shape = (corpus.n_docs, corpus.n_words, N_TOPICS)
    log_joint = exact.log_joint(docs, words, topics, shape, HYPER.alpha, HYPER.beta)
    assert info.log_joint[-1] == pytest.approx(log_joint, rel=1e-4)
    assert info.log_joint[-1] > info.log_joint[0]
    assert info.topics_per_doc[-1] == pytest.approx((doc_topic > 0).sum(axis=1).mean())
    assert info.support_vectors_per_doc[-1] == pytest.approx((multipliers > 0).sum(axis=1).mean())
    dual = HYPER.margin * multipliers.sum() - (coef**2).sum() / 2
    assert info.svm_dual[-1] == pytest.approx(dual, rel=1e-4)
    assert (info.rejection_rate[-1] > 0) == (variant.sampler == "rejection")
    assert bool((info.svm_passes == 3).all()) == (variant.svm_passes == 3)


def test_peaks_are_counted_once_for_each_document(inputs):
    corpus, labels = inputs
    hyper = HYPER._replace(c=8.0, margin=16.0)
    config = FULL._replace(variant=medlda.VARIANTS["monte_carlo"])
    state, _ = jitted_run(jax.random.key(0), *inputs, hyper, config)
    weights = medlda.doc_weights(
        state, corpus, jnp.asarray(labels), config, jnp.arange(len(labels))
    )
    update = jax.jit(medlda.update_topics, static_argnames="config")
    _, info = update(jax.random.key(1), state, *inputs, hyper, config)
    assert info.peaks > 0
    assert info.peaks == pytest.approx(float((weights > hyper.epsilon).sum(axis=1).mean()))


def test_a_key_fixes_the_result(inputs):
    first, again, other = (jitted_run(jax.random.key(s), *inputs, HYPER, FULL) for s in (0, 0, 1))
    chex.assert_trees_all_equal(first, again)
    assert (first[0].chain.topics != other[0].chain.topics).any()


@pytest.mark.slow
def test_vmap_over_seeds_c_and_margin_matches_separate_runs(inputs):
    def first_step(seed, c, margin):
        key, hyper = jax.random.key(seed), HYPER._replace(c=c, margin=margin)
        state = medlda.init(key, *inputs, hyper, FULL)
        return medlda.step(jax.random.fold_in(key, 1), state, *inputs, hyper, FULL)[0]

    settings = (jnp.array([0, 1]), jnp.array([0.5, 8.0]), jnp.array([1.0, 16.0]))
    together = jax.jit(jax.vmap(first_step))(*settings)
    apart = jax.jit(lambda: jax.lax.map(lambda row: first_step(*row), settings))()
    # Batching may round differently, and so tip a rare draw.
    assert np.mean(together.chain.topics == apart.chain.topics) > 0.99
    assert np.mean(together.chain.topics[0] == together.chain.topics[1]) < 0.5
    assert together.classifier.multipliers.max(axis=(1, 2)).tolist() == [1, 16]


@pytest.mark.parametrize("platform", ["cuda", "tpu"])
def test_training_lowers_for_accelerators(inputs, platform):
    export = jax.export.export(jitted_run, platforms=[platform])
    module = export(jax.random.key(0), *inputs, HYPER, FULL).mlir_module()
    assert "f64" not in module.replace("0xf64", "")
    assert "callback" not in module


def test_padding_to_round_sizes_changes_no_probability(planted):
    counts = planted.counts[:, :50]
    plain, padded = make_corpus(counts), make_corpus(counts, bucket=True)
    assert (padded.n_docs, padded.n_words) == (192, 64)

    def after_a_sweep(corpus):
        chain = gibbs.make_chain(jnp.maximum(corpus.words, 0) % 5, corpus, 5)
        flat = lambda docs: jnp.full((len(docs), 5), 0.2)  # noqa: E731
        swept, _ = gibbs.sweep(jax.random.key(0), chain, corpus, dense.sampler(), flat, 1, 9.0, 0)
        return gibbs.topic_word(swept.counts, corpus, 9.0), gibbs.log_joint(
            swept.counts, corpus, 1, 9.0
        )

    (topics, log_joint), (padded_topics, padded_log_joint) = map(after_a_sweep, (plain, padded))
    np.testing.assert_allclose(padded_topics.sum(axis=1), 1, rtol=1e-5)
    np.testing.assert_allclose(padded_topics[:, :50], topics, rtol=1e-5)
    assert float(padded_log_joint) == pytest.approx(float(log_joint), rel=1e-5)


def python(code):
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-c", code]
    return subprocess.run(command, capture_output=True, check=True, env=environment).stdout


def test_importing_starts_no_back_end_and_changes_no_setting():
    # JAX refuses to change the number of devices once it has run anything.
    code = """
import jax
before = dict(jax.config.values)
import medjax, medjax.cli.main
print(all(jax.config.values[name] == value for name, value in before.items()))
jax.config.update("jax_num_cpu_devices", 3)
print(jax.device_count("cpu"))
"""
    assert python(code).split() == [b"True", b"3"]


@pytest.mark.slow
@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="cannot limit the cores")
def test_one_core_gives_the_same_model_as_all_of_them():
    # Products of this shape are ones that XLA would split by the number of cores.
    code = """
import hashlib, medjax
from tests.synthetic import planted_corpus
counts, labels = planted_corpus(3000).counts, [doc % 67 for doc in range(3000)]
model = medjax.MedLDA(preset="paper", n_topics=400, n_iter=2).fit(counts, labels)
print(hashlib.sha256(model.word_topic_counts_.tobytes() + model.coef_.tobytes()).hexdigest())
"""
    one_core = "import os; os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])"
    assert python(one_core + code) == python(code)


def test_padding_blocks_and_tiles_change_no_draw(planted):
    def after_a_sweep(bucket):
        corpus = make_corpus(planted.counts, Schedule(block_tokens=2500), bucket)
        inputs = corpus, None, lda.Hyper(0.1, 0.01, 0.2), lda.Config(8, "rejection")
        state = jax.jit(lda.init, static_argnums=4)(jax.random.key(0), *inputs)
        state, info = jax.jit(lda.step, static_argnums=5)(jax.random.key(1), state, *inputs)
        return corpus.words.shape, state.chain.counts.word_topic[:60], info

    (shape, *plain), (padded_shape, *padded) = map(after_a_sweep, (False, True))
    assert padded_shape[0] > shape[0] > 1
    assert padded_shape[2] > shape[2]
    jax.tree.map(np.testing.assert_allclose, padded, plain)
