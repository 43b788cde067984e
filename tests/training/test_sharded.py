"""Training on several devices of one process."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import medjax
from medjax import corpus as corpus_module
from medjax.corpus import PADDING, Schedule, as_counts, make_corpus
from medjax.duals import hinge
from medjax.models import lda
from medjax.regularizers.base import Linear
from medjax.regularizers.max_margin import MaxMargin
from medjax.training import loop
from medjax.training.placement import Placement, choose_devices, first, local, on_shards
from medjax.training.sharded import ShardedRun
from tests.synthetic import planted_corpus

pytestmark = [pytest.mark.slow, pytest.mark.optimised]
DATA, FRESH = planted_corpus(400), planted_corpus(seed=1)


@pytest.fixture(autouse=True)
def several_blocks(monkeypatch):
    monkeypatch.setattr(corpus_module, "_BLOCK_TOKENS", 3000)


def place(counts, n_devices, schedule=Schedule()):
    return Placement(
        as_counts(counts), np.arange(len(counts)), schedule, *choose_devices(n_devices)
    )


@pytest.mark.parametrize("seed", range(6))
def test_shards_hold_the_tokens_of_one_device_in_the_same_rounds(seed):
    rng = np.random.default_rng(seed)
    counts = rng.poisson(rng.gamma(0.3, 9, (rng.integers(2, 40), 1)) + np.zeros(7))
    counts[0] += 1
    schedule = Schedule(int(rng.choice([16, 200, 10**6])), int(rng.integers(1, 5)))
    whole, placement = make_corpus(counts, schedule, bucket=True), place(counts, 4, schedule)
    words = placement.collect_slots(placement.joined(placement.corpus.words) - PADDING) + PADDING
    padding = [(0, full - size) for full, size in zip(whole.words.shape, words.shape, strict=True)]
    np.testing.assert_array_equal(np.pad(words, padding, constant_values=PADDING), whole.words)
    host, recounted = placement.host_corpus(), np.zeros_like(counts)
    real = host.words != PADDING
    docs = np.broadcast_to(host.tile_docs[..., None], real.shape)
    np.add.at(recounted, (docs[real], host.words[real]), 1)
    np.testing.assert_array_equal(recounted, counts)


def test_shards_are_balanced_by_tokens_and_not_by_documents():
    counts = np.repeat([[40], [2]], [300, 3000], axis=0)
    tokens = [int(part.sum()) for part in local(place(counts, 4).corpus.doc_lengths)]
    assert max(tokens) < 1.05 * min(tokens)


@pytest.mark.parametrize("n_topics", [8, 300], ids=["dense", "rejection"])
def test_lda_is_bit_identical_on_any_number_of_devices(n_topics):
    one, *others = (
        medjax.LDA(n_topics=n_topics, n_iter=8, n_devices=n).fit(DATA.counts) for n in (1, 2, 4)
    )
    for other in others:
        np.testing.assert_array_equal(other.word_topic_counts_, one.word_topic_counts_)
        assert other.history_ == one.history_


@pytest.mark.parametrize(
    "model",
    [
        medjax.MedLDA(),
        medjax.MedLDA(preset="paper", variant="rejection", shrink=True, alpha=0.1, n_iter=40),
        medjax.GibbsMedLDA(),
        medjax.SLDA(),
    ],
    ids=lambda model: f"{model.name}-{model.preset}",
)
def test_a_supervised_model_is_as_good_on_several_devices(model):
    model.set_params(n_topics=8, n_devices=4).fit(DATA.counts, DATA.labels)
    assert model.score(FRESH.counts, FRESH.labels) > 0.95


def test_the_sharded_classifier_never_descends_and_reaches_the_same_dual():
    signs = np.where(np.random.default_rng(0).random((400, 2)) < 0.2, -1, 1).astype(np.int8)
    signs *= np.where(DATA.counts[:, :1] > 0, 1, -1).astype(np.int8)

    def duals(key, corpus, labels, _):
        counts = jnp.zeros((corpus.n_docs, 6)).at[corpus.tile_docs[..., None], corpus.words // 10]
        counts = counts.add(corpus.words != PADDING)
        problem = hinge.Problem(counts, corpus.doc_lengths, labels, 1.0, 1.0, corpus.shards)

        def one_pass(multipliers, key):
            solution, ascent = hinge.ascend(key, problem, multipliers, 1)
            drift = jnp.abs(solution.coef - hinge.coefficients(problem, solution.multipliers))
            return solution.multipliers, (ascent.dual, drift.max())

        return jax.lax.scan(one_pass, jnp.zeros(labels.shape), jax.random.split(key, 1500))[1]

    def run(placement):
        arguments = (placement.corpus, placement.stack(placement.deal_docs(signs)), None)
        return map(first, jax.jit(on_shards(duals, placement.mesh))(jax.random.key(0), *arguments))

    (alone, _), (sharded, drift) = run(place(DATA.counts, 1)), run(place(DATA.counts, 4))
    assert (np.diff(sharded, axis=0) > -1e-3).all()
    assert drift.max() < 1e-3
    np.testing.assert_allclose(sharded[-1], alone[-1], rtol=1e-3)


@pytest.mark.parametrize(("before", "after"), [(1, 4), (4, 2), (2, 1)])
def test_a_checkpoint_goes_on_with_another_number_of_devices(before, after, tmp_path, monkeypatch):
    def stop(info, iteration, checked=loop.checked):
        return checked(info, iteration) if iteration < 7 else 1 / 0

    def fit(kind, n_devices, *checkpoint):
        model = kind(n_topics=8, n_iter=8, samples=3, n_devices=n_devices)
        return model.fit(DATA.counts, DATA.labels, *checkpoint)

    with monkeypatch.context() as patch:
        patch.setattr(loop, "checked", stop)
        for kind in (medjax.LDA, medjax.MedLDA):
            with pytest.raises(ZeroDivisionError):
                fit(kind, before, medjax.Checkpoint(tmp_path / kind.name, seconds=0))
    plain, supervised = (
        fit(kind, after, medjax.Checkpoint(tmp_path / kind.name, resume=True))
        for kind in (medjax.LDA, medjax.MedLDA)
    )
    np.testing.assert_array_equal(plain.topic_word_, fit(medjax.LDA, 1).topic_word_)
    assert supervised.score(FRESH.counts, FRESH.labels) > 0.95


def test_a_regulariser_that_ignores_the_other_shards_is_refused():
    class Parochial(NamedTuple):
        def init(self, key, view):
            return Linear(view.counts.doc_topic.sum(axis=0, keepdims=True))

    class Model(medjax.RegularizedLDA):
        name = "parochial"

        def regularizer(self, data):
            return Parochial()

    del medjax.estimators.MODELS["parochial"]
    with pytest.raises(ValueError, match="differs between devices"):
        Model(n_topics=8, n_devices=2).fit(DATA.counts)


def test_too_many_devices_are_refused_and_too_few_documents_are_not():
    with pytest.raises(ValueError, match="n_devices is 5, but JAX has 4"):
        medjax.LDA(n_devices=5).fit(DATA.counts)
    model = medjax.MedLDA(n_devices=4).fit(["sun", "moon"], ["day", "night"])
    assert model.word_topic_counts_.sum() == 2 * model.settings_.samples


@pytest.mark.parametrize("platform", ["cuda", "tpu"])
def test_the_sharded_step_lowers_for_accelerators_at_their_sizes(platform, monkeypatch):
    monkeypatch.setattr(jax, "default_backend", lambda: platform)
    placement, config = place(DATA.counts, 4), lda.Config(300)
    signs = np.ones((400, 3), np.int8)

    def build(rows, n_docs):
        return MaxMargin(np.resize(signs[rows], (n_docs, 3)), 1.0, 1.0)

    def iteration(key, *inputs):
        state = on_shards(lda.init, placement.mesh)(key, *inputs, config)
        return on_shards(lda.step, placement.mesh)(key, state, *inputs, config)

    inputs = ShardedRun(placement, build, lda.Hyper(0.1, 0.01, 0.01), config).inputs
    exported = jax.export.export(jax.jit(iteration), platforms=[platform])
    module = exported(jax.random.key(0), *inputs).mlir_module()
    assert "all_gather" in module
    for unwanted in ("xf64>", "<f64>", "callback", "outfeed", "optimization_barrier"):
        assert unwanted not in module
