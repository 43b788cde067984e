"""The search for c and ℓ."""

import os

import numpy as np
import pytest

import medjax
from medjax.estimators import splitting
from tests.synthetic import planted_corpus

DATA = planted_corpus(400)
SETTINGS = {"n_topics": 8, "n_iter": 10, "samples": 3}


@pytest.mark.slow
def test_each_candidate_is_trained_with_its_own_weights_in_any_thread(monkeypatch):
    seen = set()

    class Watched(medjax.MedLDA):
        def regularizer(self, data):
            seen.add((found := super().regularizer(data)).c)
            return found

    def table(n_cores):
        monkeypatch.setattr(os, "process_cpu_count", lambda: n_cores)
        return model.prepare(DATA.counts, labels).tuning

    model = Watched(**SETTINGS, tune=True, margin=5, refit=False, label_start=0)
    labels = DATA.counts[:, 10:20].any(axis=1) & DATA.counts[:, 30:40].any(axis=1)
    assert table(4) == table(1)
    assert seen == {16, 4, 64}
    assert not hasattr(model, "coef_")


def test_it_mends_a_poor_default_with_one_compilation(new_programs):
    class Timid(medjax.MedLDA):
        searched = {"c": (1, 1e4, 1e7), "margin": (1, 2)}

        def defaults(self, data):
            timid = {"c": 1e-6, "margin": 1, "refit": False, "label_start": 0}
            return super().defaults(data) | timid

    labels = DATA.counts[:, 10:20].any(axis=1) & DATA.counts[:, 30:40].any(axis=1)
    data = Timid(**SETTINGS, tune=True).prepare(DATA.counts, labels)
    assert new_programs.count("begin_step") == 1
    (chosen,) = [row for row in data.tuning if row["chosen"]]
    assert len(data.tuning) == 6
    assert chosen["accuracy"] > data.tuning[0]["accuracy"] + 0.1
    assert (data.settings.c, data.settings.margin) == (chosen["c"], chosen["margin"])


def test_it_never_sees_the_rows_of_the_held_out_score():
    model = medjax.MedLDA(**SETTINGS, margin=5, tune=True)
    data = model.prepare(DATA.counts, DATA.labels)
    test = splitting.split(data, data.settings.seed)[1]
    labels = np.array(DATA.labels)
    labels[test] = np.roll(labels[test], 1)
    assert model.prepare(DATA.counts, labels).tuning == data.tuning
    assert [set(row) for row in data.tuning] == [{"c", "accuracy", "chosen"}] * 3


def test_the_command_prints_and_saves_the_table(run, tmp_path):
    rows = map("{},{}".format, DATA.texts, DATA.labels, strict=True)
    (tmp_path / "data.csv").write_text("\n".join(["text,label", *rows]))
    train = ["train", "--data=data.csv", "--out=m", "--tune", "--n_topics=8", "--n_iter=10"]
    assert "nothing to search" in run(*train, "--c=1", "--margin=1")[2]
    status, out, err = run(*train)
    assert (status, out.count("chosen")) == (0, 1), err
    assert len(medjax.load("m").tuning_) == 9
    with pytest.raises(ValueError, match="too few labelled documents"):
        medjax.MedLDA(tune=True).fit(DATA.texts[:30], DATA.labels[:30])


@pytest.mark.slow
def test_each_candidate_is_the_model_that_it_would_be_alone():
    topics = {}

    class Watched(medjax.MedLDA):
        def become(self, *results):
            super().become(*results)
            topics[self.settings_.c] = self.topic_word_
            return self

    brief = {"n_topics": 8, "n_iter": 2, "samples": 2, "margin": 5, "calibrate": False}
    data = Watched(**brief, tune=True).prepare(DATA.counts, DATA.labels)
    outer = splitting.split(data, 0)[0]
    rows = outer[splitting.split(data.subset(outer), 1)[0]]
    assert len(topics) == 3
    for c, found in topics.items():
        alone = medjax.MedLDA(**brief, c=c)
        alone.fit_prepared(alone.family.fold(alone, alone.prepare(DATA.counts, DATA.labels), rows))
        np.testing.assert_array_equal(found, alone.topic_word_)
