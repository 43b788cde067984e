"""The topic of the words that all classes share, and the default number of topics."""

import jax
import numpy as np
import pytest

import medjax
from medjax.models import medlda
from medjax.training.loop import key_for
from tests.synthetic import planted_corpus

DATA = planted_corpus(250)


def test_the_last_topic_holds_just_the_words_that_no_class_favours():
    model = medjax.MedLDA(damp_counts=False).fit(DATA.counts, DATA.labels)
    counts = model.word_topic_counts_ / model.settings_.samples
    np.testing.assert_array_equal(counts[30:, -1], DATA.counts.sum(axis=0)[30:])
    assert not counts[:30, -1].any()
    assert not counts[30:, :-1].any()
    assert model.transform(DATA.counts)[:, -1].mean() == pytest.approx(0.4, abs=0.03)
    assert medjax.assess(model, DATA.counts, DATA.labels)["purity"] > 0.99


def test_labels_that_the_words_do_not_follow_give_no_background():
    labels = np.random.default_rng(0).permutation(DATA.labels)
    assert not medjax.MedLDA().prepare(DATA.counts, labels).settings.background
    with pytest.raises(ValueError, match="n_topics must be at least 2"):
        medjax.MedLDA(n_topics=1, background=True).prepare(DATA.counts, labels)


@pytest.mark.slow
def test_the_core_repeats_a_fit_with_a_background():
    model = medjax.MedLDA(n_iter=1, calibrate=False)
    data = model.prepare(DATA.counts, DATA.labels)
    inputs, config = data.inputs(), data.settings.config
    state = jax.jit(medlda.init, static_argnums=4)(key_for(0, 0), *inputs, config)
    state, _ = jax.jit(medlda.step, static_argnums=5)(key_for(0, 1), state, *inputs, config)
    adopted = model.copy_with().adopt(data, inputs[0], state, [])
    np.testing.assert_array_equal(adopted.topic_word_, model.fit_prepared(data).topic_word_)


@pytest.mark.parametrize(
    ("n_classes", "length", "expected"),
    [(2, 50, 10), (2, 5000, 40), (20, 5000, 80), (20, 10, 40), (300, 5000, 600)],
)
def test_the_default_number_of_topics(n_classes, length, expected):
    counts = np.full((600, 1), length)
    data = medjax.MedLDA().prepare(counts, np.arange(600) % n_classes)
    assert data.settings.n_topics == expected


def test_the_small_alpha_is_only_for_many_subjects_whose_topics_start_apart():
    rng, labels = np.random.default_rng(0), np.arange(600) % 12
    counts = rng.poisson(np.hstack([np.eye(12)[labels] * 30, np.full((600, 20), 3)]))

    def alpha(y, **settings):
        return medjax.MedLDA(n_topics=40, **settings).prepare(counts, y).settings.alpha

    assert alpha(labels) == 0.005
    assert alpha(labels, label_start=0) == alpha(labels, background=False) == 0.25
    assert alpha(labels % 3) == alpha(rng.permutation(labels)) == 0.25


def test_it_stops_before_it_takes_much_of_the_evidence():
    """Two hundred words each lean too little to stay, but hold a seventh of it between them."""
    labels, rng = np.arange(4000) % 2, np.random.default_rng(0)
    leanings = np.r_[np.full(200, 0.3), np.full(120, 0.9)] * np.resize([1, -1], 320)
    counts = rng.poisson(0.1 * (1 + np.outer(2 * labels - 1, leanings)))
    assert 30 < medjax.MedLDA().prepare(counts, labels).background.sum() < 100
