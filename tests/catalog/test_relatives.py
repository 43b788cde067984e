"""What is particular to each of MedLDA's relatives, through the estimators and the commands."""

import csv
import io
import json

import numpy as np
import pytest

import medjax
from medjax.data.labels.values import read_values
from tests.synthetic import CLASSES, planted_corpus

pytestmark = pytest.mark.slow
DATA, FRESH = planted_corpus(300), planted_corpus(seed=1)


def prices(data):
    """Large, far from 0, and mostly a matter of the topics."""
    shares = data.counts.reshape(-1, 6, 10).sum(axis=2) / data.counts.sum(axis=1, keepdims=True)
    return 1e6 + shares @ [300, -300, 0, 100, 0, 0]


@pytest.mark.parametrize(
    "kind", [medjax.MedLDARegressor, medjax.GibbsMedLDARegressor, medjax.SLDARegressor]
)
@pytest.mark.parametrize("preset", ["auto", "paper"])
def test_a_regression_predicts_in_the_labels_units(kind, preset):
    y = [None, *prices(DATA)[1:]]
    model = kind(preset=preset, n_topics=8, alpha=0.1).fit(DATA.texts, y)
    assert model.score(FRESH.texts, prices(FRESH)) > 0.8
    predicted = model.predict(FRESH.texts)
    linear = model.transform(FRESH.texts) @ model.coef_[0] + model.intercept_
    np.testing.assert_allclose(predicted, linear)
    explained = sum(value for _, value in model.explain(FRESH.texts[0]).words)
    assert explained + model.intercept_ == pytest.approx(predicted[0], abs=0.01)


@pytest.mark.parametrize(
    "kind", [medjax.GibbsMedLDA, medjax.SLDA, medjax.DiscLDA, medjax.LogisticLDA]
)
def test_two_classes_and_several_labels_need_no_refit(kind):
    def binary(data):
        return [label == "sailing" for label in data.labels]

    def several(data):
        return [[label, "outdoors"] if label != "cooking" else [label] for label in data.labels]

    for labels in (binary, several):
        model = kind(n_topics=8, refit=False, alpha=0.1, inference_steps=10)
        assert model.fit(DATA.texts, labels(DATA)).score(FRESH.texts, labels(FRESH)) > 0.8


def test_crammer_singer_refuses_several_labels():
    with pytest.raises(ValueError, match="one class for each document"):
        medjax.CrammerSingerMedLDA().fit(DATA.texts, [[label] for label in DATA.labels])


def test_disclda_keeps_each_classs_topics_to_it():
    model = medjax.DiscLDA(n_topics=7, class_topics=2).fit(DATA.counts, DATA.labels)
    by_stem = model.word_topic_counts_[:30, :6].reshape(3, 10, 3, 2).sum(axis=(1, 3))
    np.testing.assert_array_equal(by_stem > 0, np.eye(3))
    with pytest.raises(ValueError, match="n_topics must be over 6"):
        medjax.DiscLDA(n_topics=6, class_topics=2).fit(DATA.counts, DATA.labels)


def test_seed_words_move_their_topics():
    for seeds, stems in (("Week1,week2;rain3", ["week", "rain"]), ([["town0"]], ["town"])):
        words = (
            medjax.SeededLDA(seed_words=seeds, n_topics=6, alpha=0.1).fit(DATA.texts).top_words()
        )
        assert [{word[:-1] for word in words[k][:5]} for k in range(len(stems))] == [
            {stem} for stem in stems
        ]
    with pytest.warns(UserWarning, match="not in the vocabulary: yak"):
        medjax.SeededLDA(seed_words="pan1 yak").prepare(DATA.texts)
    for seeds, message in ((None, "needs seed_words"), ("yak", "none of"), (["pan1"], "a list of")):
        with pytest.raises(ValueError, match=message):
            medjax.SeededLDA(seed_words=seeds).fit(DATA.texts)


def test_the_sparsity_weight_lowers_the_topics_in_a_document():
    models = [medjax.SparseLDA(n_topics=8, weight=w).fit(DATA.texts) for w in (0, 0.3, 1)]
    none, some, much = (model.history_[-1]["topics_per_doc"] for model in models)
    assert none > some + 0.2 > much + 0.4


def test_numbers_are_read_as_people_write_them():
    np.testing.assert_equal(read_values([" 7,5", "1,250", "-2", "NA"]), [7.5, 1.25, -2, np.nan])
    assert read_values(["1,250.5", "−３", "1\xa0000", "1,000,000"]).tolist() == [
        1250.5,
        -3,
        1e3,
        1e6,
    ]
    assert read_values(["1.250,5", "2,5"]).tolist() == [1250.5, 2.5]
    with pytest.raises(ValueError, match="'2.5' has a decimal point and '7,5' a decimal comma"):
        read_values(["7,5", "2.5"])
    with pytest.raises(ValueError, match="'1,250' could be 1250 or 1.25"):
        read_values(["1,250", "300"])
    for cells in (["$3"], [[1, 2]], ["inf"]):
        with pytest.raises(ValueError, match="the label"):
            read_values(cells)


def write_table(path, data, labels):
    with open(path, "w", newline="") as file:
        csv.writer(file).writerows([("text", "label"), *zip(data.texts, labels, strict=True)])


def test_a_regression_from_the_command_line(run):
    for name, data in (("train.csv", DATA), ("test.csv", FRESH)):
        write_table(name, data, [f"{price:.2f}".replace(".", ",") for price in prices(data)])
    status, out, err = run("train", "--data=train.csv", "--out=m", "--model=medlda_regressor")
    assert status == 0, err
    assert "Held-out R²" in out
    assert "TF-IDF + ridge" in out
    where = ["--model_dir=m", "--data=test.csv"]
    assert json.loads(run("evaluate", *where, "--json")[1])["r2"] > 0.8
    rows = list(csv.DictReader(io.StringIO(run("predict", *where, "--explain")[1])))
    assert [float(row["value"]) for row in rows] == pytest.approx(
        medjax.load("m").predict(FRESH.texts), abs=0.01
    )
    assert "pan" in run("topics", "--model_dir=m", "--per_class=1")[1].split("higher")[1]
    assert "for classifiers" in run("predict", *where, "--min_confidence=0.5")[2]


def test_topics_alone_from_the_command_line(run, tmp_path):
    (tmp_path / "lines.txt").write_text("\n".join(DATA.texts))
    train = ["train", "--data=lines.txt", "--out=m", "--model=seeded_lda", "--seed_words=mast1"]
    assert "--c is not a setting of seeded_lda" in run(*train, "--c=2")[2]
    assert run(*train, "--n_topics=6", "--alpha=0.1")[0] == 0
    where = ["--model_dir=m", "--data=lines.txt"]
    rows = list(csv.DictReader(io.StringIO(run("predict", *where)[1])))
    sailing = [row for row, label in zip(rows, DATA.labels, strict=True) if label == CLASSES[1]]
    assert np.mean([float(row["topic_0"]) for row in sailing]) > 0.5
    assert json.loads(run("evaluate", *where, "--json")[1])["perplexity"] < 30
    assert "needs a model of labels" in run("predict", *where, "--explain")[2]
