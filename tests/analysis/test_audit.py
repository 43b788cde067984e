"""Doubtful labels."""

import numpy as np
import pytest

import medjax
from tests.synthetic import SETTINGS, planted_corpus

FLIPPED = [3, 40, 77]


def flipped(labels):
    return [labels[row + 1] if row in FLIPPED else x for row, x in enumerate(labels)]


def test_a_model_judges_new_rows_itself(text_model):
    fresh = planted_corpus(seed=1)
    table = medjax.audit(text_model, fresh.texts, [None, *flipped(fresh.labels)[1:]])
    assert (sorted(table.row[:3]), len(table)) == (FLIPPED, 149)
    assert table.suggested.tolist() == [fresh.labels[row] for row in table.row]
    assert table.doubt.is_monotonic_decreasing
    chances = text_model.predict_proba([fresh.texts[table.row[0]]])[0]
    assert table.doubt[0] == pytest.approx(1 - chances[text_model.classes_ == table.label[0]][0])


def test_labels_that_a_model_has_learnt_are_judged_without_it(planted):
    # Each has words of its own, by which a model can learn it by heart, and a copy.
    texts = [
        f"{x} " + " ".join(f"own{row}x{i}" for i in range(99 * (row in FLIPPED)))
        for row, x in enumerate(planted.texts)
    ]
    texts, labels = texts + [texts[row] for row in FLIPPED], flipped(planted.labels)
    labels += [labels[row] for row in FLIPPED]
    model = medjax.MedLDA(**SETTINGS).fit(texts, labels)
    assert (model.predict(texts) == labels)[FLIPPED].any()
    table = medjax.audit(model, texts, labels)
    assert sorted(table.row[:6]) == [*FLIPPED, 150, 151, 152]
    assert table.doubt[5] > 0.5 > table.doubt[6]


@pytest.mark.slow
@pytest.mark.parametrize("form", ["several", "numbers", "two"])
def test_every_form_of_labels(planted, form):
    cooking = np.array(flipped(planted.labels)) == "cooking"
    model, y, wrong = {
        "several": (medjax.MedLDA, [[x, "all"] for x in flipped(planted.labels)], FLIPPED),
        "numbers": (medjax.MedLDARegressor, 10.0 * cooking, [3, 77]),
        "two": (medjax.MedLDA, cooking, [3, 77]),
    }[form]
    assert sorted(medjax.audit(model(n_topics=8), planted.texts, y).row[: len(wrong)]) == wrong


def test_what_cannot_be_audited_is_refused(text_model, planted):
    with pytest.raises(ValueError, match="needs a model of labels"):
        medjax.audit(medjax.LDA(), planted.texts, planted.labels)
    with pytest.raises(ValueError, match="at least 20"):
        medjax.audit(text_model, planted.texts[:9], planted.labels[:9])
