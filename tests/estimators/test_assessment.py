"""Coherence and the other scores, by hand and against tomotopy, and the commands that give them."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
import tomotopy
from scipy.spatial.distance import cosine
from tomotopy.coherence import Coherence

import medjax
from medjax.corpus import as_counts
from medjax.metrics import coherence, proportions, topics
from tests.synthetic import planted_corpus

DATA = planted_corpus()


def sequences(documents):
    ends = np.cumsum([0, *map(len, documents)])
    return coherence.Sequences(np.concatenate(documents).astype(np.int32), ends)


@pytest.mark.parametrize(("window", "absent"), [(0, 0), (1, 0), (3, 0), (10, 0), (3, 50)])
def test_window_counts_equal_those_of_sliding_one_by_one(window, absent):
    rng = np.random.default_rng(window)
    documents = [rng.integers(-1, 8, size) for size in [0, 1, *rng.integers(0, 30, 20)]]
    top = np.array([[*range(10, 10 + absent), *row] for row in ([0, 1, 2, 9], [5, 2, 7, 3])])
    windows = [
        doc[start : start + window] if window else doc
        for doc in documents
        for start in range(max(len(doc) - window + 1, 1) if window else 1)
    ]
    holds = np.array([np.isin(top, each) for each in windows], float)
    together = coherence.count(top, sequences(documents), window)
    np.testing.assert_array_equal(together.counts, np.einsum("nki,nkj->kij", holds, holds))
    assert together.n_windows == len(windows)


def test_coherence_by_hand():
    reference = as_counts([[1, 1, 0, 1, 1], [2, 1, 0, 1, 1], [1, 0, 0, 1, 1], [0, 0, 0, 1, 1]])
    some, never, always = (
        coherence.count(np.array([x]), reference) for x in ([0, 1], [0, 2], [3, 4])
    )
    assert coherence.pmi(some) == pytest.approx(np.log(0.5 / (0.75 * 0.5)))
    assert coherence.npmi(some) == pytest.approx(coherence.pmi(some) / -np.log(0.5))
    assert coherence.umass(some) == pytest.approx(np.log((2 + 1) / 3))
    assert coherence.umass(coherence.count(np.array([[1, 0]]), reference)) == np.log((2 + 1) / 2)
    assert (coherence.npmi(never), coherence.npmi(never, 0), coherence.npmi(always)) == (-1, 0, 1)
    assert np.isfinite(
        [score(never) for score in (coherence.pmi, coherence.umass, coherence.c_v)]
    ).all()


@pytest.mark.parametrize("window", [5, 7, 20])
def test_coherence_agrees_with_tomotopy(window):
    """It is given each window as a document, since it counts those that it slides otherwise."""
    rng, top = np.random.default_rng(0), np.array([[0, 1, 2, 3], [4, 9, 6, 2]])
    documents = [
        np.argsort(np.arange(15) + rng.normal(0, 4, 15))[: rng.integers(3, 15)] % 13
        for _ in range(300)
    ]
    corpus, words = tomotopy.utils.Corpus(), top.astype(str).tolist()
    for doc in documents:
        for start in range(max(len(doc) - window + 1, 1)):
            corpus.add_doc(list(map(str, doc[start : start + window])))
    pmi, npmi = (
        Coherence(corpus, ("DOCUMENT", "ONE_ONE", name), targets=set().union(*words)).get_score
        for name in ("PMI", "NPMI")
    )
    together = coherence.count(top, sequences(documents), window)
    assert coherence.pmi(together) == pytest.approx(np.mean(list(map(pmi, words))), abs=1e-6)
    assert coherence.npmi(together) == pytest.approx(np.mean(list(map(npmi, words))), abs=1e-6)
    # Its own C_v is defined otherwise, so the cosines are taken here, of its NPMI vectors.
    vectors = np.array([[[npmi([a, b]) if a != b else 1 for b in x] for a in x] for x in words])
    cosines = [1 - cosine(vector, topic.sum(axis=0)) for topic in vectors for vector in topic]
    assert coherence.c_v(together) == pytest.approx(np.mean(cosines), abs=1e-6)


def test_the_other_scores_by_hand():
    vectors = {"a": [1, 0], "b": [2, 2], "c": [0, 3]}
    assert coherence.wesim([["a", "b", "c", "?"], ["a"]], vectors) == pytest.approx(2**0.5 / 3)
    assert topics.sparsity(np.array([0, -1e-9, 1e-7, 2])) == 0.5
    found = proportions.clustering(np.eye(2)[[0, 0, 0, 1]], [0, 0, 1, 1])
    cluster_entropy = -0.75 * np.log(0.75) - 0.25 * np.log(0.25)
    information = cluster_entropy - 0.5 * np.log(2)
    assert found == pytest.approx(
        {"purity": 0.75, "nmi": 2 * information / (cluster_entropy + np.log(2))}
    )


def test_a_bare_matrix_scores_as_the_model_that_it_came_from():
    model = medjax.LDA(n_topics=6).fit(DATA.tokens)
    arguments = {"x": DATA.tokens, "y": DATA.labels, "train": (DATA.tokens, DATA.labels)}
    given = medjax.from_topic_word(7 * model.topic_word_, model.vocabulary_.words)
    scores = medjax.assess(model, **arguments)
    assert medjax.assess(given, **arguments) == pytest.approx(scores, rel=1e-4)
    assert scores["svm_accuracy"] == 1
    unordered = medjax.assess(DATA.topic_word, DATA.counts)
    assert unordered["npmi"] > 0.5
    assert "c_v" in scores.keys() - unordered.keys()
    with pytest.raises(ValueError, match="have order"):
        medjax.assess(DATA.topic_word, DATA.counts, window=10)
    with pytest.raises(ValueError, match="none below 0"):
        medjax.assess(-DATA.topic_word, DATA.counts)


@pytest.fixture
def files(run):
    rows = map("{},{}".format, DATA.texts, DATA.labels, strict=True)
    Path("data.csv").write_text("\n".join(["text,label", *rows]))
    vectors = (
        " ".join([word, *map(str, row)])
        for word, row in zip(DATA.words, DATA.topic_word.T, strict=True)
    )
    Path("vectors.txt").write_text("\n".join(vectors))
    medjax.from_topic_word(DATA.topic_word, DATA.words, alpha=0.1).save("m")


@pytest.mark.usefixtures("files")
def test_assess_gives_what_python_does(run):
    files = ["--data=data.csv", "--train=data.csv", "--reference=data.csv", "--vectors=vectors.txt"]
    scores = json.loads(run("assess", "--model_dir=m", *files, "--window=20", "--json")[1])
    pair = DATA.texts, DATA.labels
    assert scores.pop("wesim") == pytest.approx(1)
    assert scores == medjax.assess(medjax.load("m"), *pair, train=pair, window=20)


@pytest.mark.slow
@pytest.mark.usefixtures("files")
def test_compare_gives_a_table_a_plot_and_the_stable_topics(run):
    flags = [
        "--data=data.csv",
        "--models=lda,medlda",
        "--n_topics=6,8",
        "--seeds=0,1",
        "--alpha=0.1",
    ]
    status, out, err = run("compare", *flags, "--plot=plot.svg", "--vectors=vectors.txt")
    assert status == 0, err
    header, *rows = map(str.split, out.splitlines()[:5])
    assert [row[:2] for row in rows] == [
        ["lda", "6"],
        ["lda", "8"],
        ["medlda", "6"],
        ["medlda", "8"],
    ]
    assert [row[header.index("accuracy")] for row in rows] == ["-", "-", "1.000", "1.000"]
    assert {"exclusivity", "stability"} < set(header)
    assert "For lda, try 6 topics" in out
    assert int(out.split("lda: ")[1].split()[0]) >= 4
    assert "wesim" in Path("plot.svg").read_text(encoding="utf-8")
    assert "exists" in run("compare", *flags, "--plot=plot.svg")[2]
    assert "not a setting of any" in run("compare", "--data=data.csv", "--c=1")[2]


@pytest.mark.usefixtures("files")
def test_intrusion_questions_go_out_and_their_answers_are_scored(run):
    assert run("intrusion", "--model_dir=m", "--data=data.csv", "--folder=q", "--n_docs=4")[0] == 0
    assert "already holds" in run("intrusion", "--model_dir=m", "--folder=q")[2]
    with open("q/questions.csv", encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    key = json.loads(Path("q/key.json").read_text())
    for row in rows[:6]:  # The odd word is the only one with its stem.
        stems = [row[letter][:-1] for letter in "ABCDEF"]
        row["answer"] = row["ABCDEF"[list(map(stems.count, stems)).index(1)]].upper()
    largest = int(np.argmax(key[7]["shares"]))
    rows[6]["answer"], rows[7]["answer"] = "abcd"[key[6]["intruder"]], " ABCD"[1 + largest]

    def score():
        with open("answers.csv", "w", encoding="utf-16", newline="") as file:
            writer = csv.DictWriter(file, rows[0], delimiter="\t")
            writer.writeheader()
            writer.writerows(reversed(rows))
        return run("intrusion", "--folder=q", "--answers=answers.csv")

    scores = dict(line.split()[:2] for line in score()[1].splitlines())
    odds = np.log(max(key[7]["shares"][key[7]["intruder"]], 1e-8) / key[7]["shares"][largest]) / 2
    assert scores == {
        "word_precision": "1.000",
        "topic_precision": "0.500",
        "topic_log_odds": f"{odds:.3f}",
    }
    rows[7]["answer"] = "F"
    assert "with one letter" in score()[2]
