"""Averaged samples, and the classifier refitted on held-out proportions."""

import csv
import io
import json

import numpy as np
import pytest
from scipy import special

import medjax
from medjax.estimators.refit import fit_logistic, fit_ridge
from medjax.metrics.classification import Comparison
from tests.synthetic import CLASSES, SETTINGS, planted_corpus


def test_an_average_is_the_sum_of_the_shorter_runs(planted):
    def fit(**settings):
        return medjax.MedLDA(**SETTINGS | settings).fit(planted.counts, planted.labels)

    averaged, singles = fit(n_iter=10, samples=3), [fit(n_iter=n) for n in (6, 8, 10)]
    counts = sum(model.word_topic_counts_ for model in singles)
    np.testing.assert_array_equal(averaged.word_topic_counts_, counts)
    np.testing.assert_allclose(averaged.coef_, sum(m.coef_ for m in singles) / 3, atol=1e-5)
    weights = counts.T / 3 + 0.01
    np.testing.assert_allclose(averaged.topic_word_, weights / weights.sum(axis=1, keepdims=True))


@pytest.mark.parametrize(("n_tasks", "exclusive"), [(1, False), (3, False), (3, True)])
def test_the_logistic_fit_recovers_planted_probabilities(n_tasks, exclusive):
    rng = np.random.default_rng(0)
    proportions = rng.dirichlet(np.full(6, 0.3), 20_000).astype(np.float32)
    weights = rng.normal(0, 3, (n_tasks, 6))
    link = (lambda x: special.softmax(x, axis=1)) if exclusive else special.expit
    truth = link(proportions @ weights.T)
    positive = rng.multinomial(1, truth) > 0 if exclusive else rng.random(truth.shape) < truth
    rough = (7 * weights + rng.normal(0, 10, weights.shape)).astype(np.float32)
    found = link(proportions @ fit_logistic(proportions, positive, rough, exclusive).T)
    assert np.abs(found - truth).mean() < 0.01


@pytest.mark.parametrize("several", [False, True])
@pytest.mark.slow
def test_confidence_matches_accuracy_when_labels_are_noisy(several, tmp_path):
    def noisy(n_docs, seed):
        data, rng = planted_corpus(n_docs, seed), np.random.default_rng(seed + 10)
        labels = np.where(rng.random(n_docs) < 0.3, rng.choice(CLASSES, n_docs), data.labels)
        return data.counts, [[label] if several else label for label in labels.tolist()]

    (x, y), (x_test, y_test) = noisy(1500, 0), noisy(10_000, 1)
    fitted = medjax.MedLDA(n_topics=12, damp_counts=False).fit(x, y)
    assert fitted.word_topic_counts_.sum() == fitted.settings_.samples * x.sum()
    fitted.save(tmp_path)
    model = medjax.load(tmp_path)
    right = np.mean([a == b for a, b in zip(model.predict(x_test), y_test, strict=True)])
    assert right > 0.75
    confidence = model.predict_proba(x_test).max(axis=1).mean()
    assert confidence == pytest.approx(right, abs=0.04)


def test_too_few_documents_are_not_refitted(planted):
    assert not medjax.MedLDA().prepare(planted.counts, planted.labels).settings.refit
    with pytest.raises(ValueError, match="refit needs 200 labelled documents; there are 150"):
        medjax.MedLDA(refit=True).fit(planted.counts, planted.labels)


def test_the_ridge_fit_recovers_planted_weights():
    rng = np.random.default_rng(0)
    proportions = rng.dirichlet(np.full(6, 0.3), 5000).astype(np.float32)
    weights = rng.normal(0, 3, (1, 6))
    values = proportions @ weights.T + rng.normal(0, 0.3, (5000, 1))
    rough = 7 * weights + rng.normal(0, 10, weights.shape)
    np.testing.assert_allclose(fit_ridge(proportions, values, rough), weights, atol=0.06)


def test_calibration_error_and_coverage_by_hand():
    truth, predicted = np.eye(2, dtype=bool)[[[0, 0, 0, 1], [0, 1, 0, 1]], :]
    confidence = np.array([0.62, 0.68, 0.9, 1.0])
    comparison = Comparison(truth, predicted, np.arange(4), [0, 1], False, confidence)
    assert comparison.scores()["calibration_error"] == pytest.approx((0.3 + 0.1) / 4)
    assert comparison.coverage([0, 0.65, 0.9]) == [(0, 1, 0.75), (0.65, 0.75, 2 / 3), (0.9, 0.5, 1)]


def test_a_least_confidence_withholds_the_same_answers_everywhere(run, tmp_path):
    data = planted_corpus(600)
    medjax.MedLDA(n_topics=8).fit(data.texts, data.labels).save("m")
    texts, labels = [data.texts[1], "pan1 mast1 rain1", "zebra"], ["sailing", "weather", "cooking"]
    rows = map("{},{}".format, texts, labels, strict=True)
    (tmp_path / "new.csv").write_text("\n".join(["text,label", *rows]))
    with pytest.warns(UserWarning, match="no usable words"):
        assert medjax.load("m").predict(texts, min_confidence=0.9) == ["sailing", None, None]
    flags = ["--model_dir=m", "--data=new.csv", "--min_confidence=0.91"]
    rows = csv.DictReader(io.StringIO(run("predict", *flags)[1]))
    notes = [("sailing", ""), ("", "not confident"), ("", "no evidence")]
    assert [(row["label"], row["note"]) for row in rows] == notes
    coverage = json.loads(run("evaluate", *flags, "--json")[1])["coverage"]
    assert {"min_confidence": 0.91, "coverage": 1 / 3, "accuracy": 1} in coverage
