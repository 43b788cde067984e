"""The score that training gives by default."""

import numpy as np
import pytest

import medjax
from medjax.estimators import held_out, splitting
from tests.synthetic import SETTINGS, planted_corpus

MODEL = medjax.MedLDA(**SETTINGS)


def test_duplicates_stay_together_and_every_class_is_taught(planted):
    texts = planted.texts[:50] * 3
    labels = ["alone", None, *planted.labels[2:50]] + planted.labels[:50] * 2
    for seed in range(10):
        train, test = splitting.split(MODEL.prepare(texts, labels), seed)
        assert not set(train % 50) & set(test % 50)
        assert 25 <= len(test) <= 33
        assert 0 in train
        assert 1 not in test


def test_memorised_copies_earn_no_score(planted):
    labels = np.random.default_rng(1).choice(["a", "b"], 150).tolist() * 4
    score = held_out.score(MODEL, MODEL.prepare(planted.texts * 4, labels), labels)
    assert max(score["score"], score["tfidf_svm"]) < 0.7


def test_a_large_corpus_is_scored_on_a_part(planted, monkeypatch):
    monkeypatch.setattr(splitting, "MAX_TRAINING_DOCS", 60)
    monkeypatch.setattr(splitting, "MAX_TEST_DOCS", 20)
    labels = [[label, "all"] for label in planted.labels]
    score = held_out.score(MODEL, MODEL.prepare(planted.texts, labels), labels)
    assert (score["measure"], score["trained_on"], score["tested_on"]) == ("micro_f1", 60, 20)
    assert score["majority"] == 2 / 3
    assert score["interval"][0] <= score["score"] <= score["interval"][1] + 1e-9
    assert min(score["score"], score["tfidf_svm"]) > 0.9


def test_too_few_documents_give_no_score(planted):
    labels = planted.labels[:9]
    assert held_out.score(MODEL, MODEL.prepare(planted.texts[:9], labels), labels) is None


@pytest.mark.slow
def test_a_refit_that_was_asked_for_also_works_on_a_smaller_part():
    data, model = planted_corpus(210), medjax.MedLDA(**SETTINGS, refit=True)
    assert held_out.score(model, model.prepare(data.texts, data.labels), data.labels)["score"] > 0.9


@pytest.mark.slow
def test_copies_under_new_ticket_numbers_earn_no_score():
    rng = np.random.default_rng(0)
    texts = [" ".join(f"w{word}" for word in row) for row in rng.integers(900, size=(200, 15))]
    texts = [f"TK{row} {text}" for row, text in enumerate(texts * 2)]
    labels, model = rng.choice(["a", "b"], 200).tolist() * 2, medjax.MedLDA()
    score = held_out.score(model, model.prepare(texts, labels), labels)
    assert max(score["score"], score["tfidf_svm"], score["word_terms"]) < 0.68


def test_the_held_out_rows_do_not_depend_on_which_words_are_kept(planted):
    texts = [*planted.texts, *(f"{text} the end" for text in planted.texts[:30]), "pan1", "pan1 a"]
    labels = [*planted.labels, *planted.labels[:32]]
    choices = [{}, {"extra_stop_words": planted.words[:55]}, {"max_words": 3}, {"phrases": True}]
    with pytest.warns(UserWarning, match="no usable words"):
        first, *rest = (
            splitting.split(MODEL.copy_with(**x).prepare(texts, labels), 0)[1].tolist()
            for x in choices
        )
    assert rest == [first] * 3
