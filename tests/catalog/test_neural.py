"""The neural models as users meet them."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import medjax
from medjax.data import covariates
from medjax.data.alignment import align
from medjax.estimators import neural
from medjax.metrics import topics
from tests.synthetic import planted_corpus

pytestmark = pytest.mark.slow
DATA, FRESH = planted_corpus(600), planted_corpus(seed=1)
AUTHORS = ["ann", "bo"] * 300
HABITS = {"ann": " alas verily", "bo": " dude whoa"}
SIGNED = [text + 3 * HABITS[author] for text, author in zip(DATA.texts, AUTHORS, strict=True)]


@pytest.mark.parametrize("kind", [medjax.GSM, medjax.GSB, medjax.NVLDA, medjax.NSMTM])
def test_planted_topics_are_found(kind):
    rng = np.random.default_rng(0)
    counts = rng.multinomial(50, rng.dirichlet([0.2] * 6, 600) @ DATA.topic_word)
    fits = (kind(n_topics=6, random_state=seed).fit(counts) for seed in range(6))
    assert any(topics.match(DATA.topic_word, x.topic_word_)[1].min() > 0.9 for x in fits)


def test_prodlda_has_diverse_topics_and_stops_at_its_best_held_out_loss():
    model = medjax.ProdLDA(n_topics=6).fit(DATA.counts)
    assert model.evaluate(FRESH.counts)["diversity"] > 0.5
    losses, best = [x["held_out_loss"] for x in model.history_], len(model.history_) - 5
    assert 1 < best < 195
    assert losses[best - 1] == pytest.approx(min(losses), rel=2e-4)
    shorter = medjax.ProdLDA(n_topics=6, n_iter=best).fit(DATA.counts)
    np.testing.assert_array_equal(shorter.deviations_, model.deviations_)
    scores = medjax.assess(model, FRESH.counts)
    assert 15 < scores["perplexity"] < scores["perplexity_bound"] < 45
    assert np.isfinite(model.transform(FRESH.counts[:2] * 100_000)).all()


def test_what_is_held_out_has_no_copy_in_training_and_no_word_of_its_own():
    texts = DATA.texts * 2 + [f"mast1 once{i}" for i in range(300)] + [""]
    with pytest.warns(UserWarning, match="no usable words"):
        data = medjax.NVDM(held_out_share=0.2, min_df=1).prepare(texts)
    training, held_out = neural.split(data)
    assert sorted([*training, *held_out]) == list(range(1500))
    assert len(held_out) == pytest.approx(300, abs=2)
    assert not set(data.hashes[training]) & set(data.hashes[held_out])
    assert data.counts[training].sum(axis=0).all()


def test_ntm_rs_coherence_grows_with_its_penalty_and_without_one_vectors_do_nothing():
    def fit(penalty, seed=0):
        vectors = np.random.default_rng(seed).normal(size=(60, 4))
        model = medjax.NTMR(n_topics=6, n_iter=12, penalty=penalty, word_vectors=vectors)
        weights = model.fit(DATA.counts).deviations_
        weights = np.maximum(weights - weights.mean(axis=0), 0)
        units = align(vectors, model.vocabulary_, model.count(DATA.counts).counts).vectors
        return weights, (
            np.linalg.norm(weights @ units, axis=1) / np.linalg.norm(weights, axis=1)
        ).sum()

    none, some, much = map(fit, (0, 0.3, 3))
    assert none[1] < some[1] < much[1]
    np.testing.assert_array_equal(fit(0, seed=1)[0], none[0])


def test_rsb_grows_only_as_far_as_its_threshold_lets_it():
    never, some = (
        medjax.RSB(n_topics=30, first_topics=2, growth_threshold=x).fit(DATA.counts)
        for x in (1e10, 0.02)
    )
    assert never.n_active_topics_ == 2
    assert not never.transform(FRESH.counts)[:, 2:].any()
    assert never.top_words()[2:] == [[]] * 28
    assert 4 <= some.n_active_topics_ < 30
    assert some.score(FRESH.counts) > never.score(FRESH.counts)


def test_nsmdm_has_sparse_proportions_and_a_product_of_topics():
    model = medjax.NSMTM(n_topics=6, decoder="product").fit(DATA.counts)
    assert topics.sparsity(model.transform(FRESH.counts)) > 0.2
    assert model.deviations_.shape == (6, 60)
    assert model.evaluate(FRESH.counts)["perplexity"] < 40


def test_ntm_ranks_documents_that_hold_a_word_over_those_that_do_not():
    topics_of = np.eye(6)[np.arange(400) % 6] @ DATA.topic_word
    counts = np.random.default_rng(0).multinomial(30, topics_of)
    model = medjax.NTM(n_topics=8).fit(counts[:300])
    scores = model.transform(counts[300:]) @ model.fitted_.arrays["table"].T
    assert roc_auc_score(counts[300:].ravel() > 0, scores.ravel()) > 0.9


@pytest.mark.parametrize("tie", [0, 1])
def test_nstc_gathers_words_with_like_vectors(tie):
    model = medjax.NSTC(n_topics=12, tie=tie, word_vectors=DATA.topic_word.T).fit(DATA.counts)
    assert topics.match(DATA.topic_word, model.topic_word_)[1].min() > 0.9


def test_scholar_keeps_covariates_out_of_its_topics_and_predicts_without_them(tmp_path):
    labels = [label if i % 4 < 2 else None for i, label in enumerate(DATA.labels)]
    checkpoint, given = medjax.Checkpoint(tmp_path, resume=True), pd.DataFrame({"by": AUTHORS})
    model = medjax.Scholar(n_topics=6).fit(SIGNED, labels, checkpoint, covariates=given)
    model.save(tmp_path)
    model = medjax.load(tmp_path)
    words = {name: sorted(row) for name, row in model.covariate_words(2).items()}
    assert min(model.covariate_sizes_.values()) > 0.02
    with pytest.raises(ValueError, match="trained with covariates; give them"):
        model.prepare(SIGNED, labels, start=model)
    assert words == {"by=ann": ["alas", "verily"], "by=bo": ["dude", "whoa"]}
    for proportions in (model.transform(SIGNED), model.transform(SIGNED, {"by": AUTHORS})):
        assert np.abs(proportions[::2].mean(axis=0) - proportions[1::2].mean(axis=0)).max() < 0.1
    assert model.score(FRESH.texts, FRESH.labels) > 0.95
    explanation = model.explain(FRESH.texts[0])
    assert sum(value for _, value in explanation.words) == pytest.approx(explanation.score, 1e-4)
    with pytest.raises(ValueError, match="made with covariates"):
        medjax.Scholar(n_topics=6).fit(SIGNED, labels, checkpoint, covariates={"by": AUTHORS[::-1]})


def test_no_score_of_scholars_is_helped_by_the_test_labels():
    rng = np.random.default_rng(0)
    model = medjax.Scholar(n_topics=6).fit(DATA.counts, rng.integers(2, size=600))
    noise = rng.integers(2, size=150)
    scores, flipped = (model.evaluate(FRESH.counts, y) for y in (noise, 1 - noise))
    assert 0.35 < scores["accuracy"] < 0.65
    assert scores["accuracy"] + flipped["accuracy"] == pytest.approx(1)
    assert scores["perplexity_bound"] == flipped["perplexity_bound"]


def test_the_command_line_takes_covariates_interactions_sparsity_and_vectors(run):
    texts = [
        text + " ahoy" * 4 * (by == "bo" and label == "sailing")
        for text, by, label in zip(SIGNED, AUTHORS, DATA.labels, strict=True)
    ]
    pd.DataFrame({"text": texts, "By": AUTHORS, "kind": DATA.labels}).to_csv(
        "data.csv", index=False
    )
    rows = (f"{word} {i // 10} 1 {i % 2}" for i, word in enumerate(DATA.words))
    Path("glove.txt").write_text("\n".join(rows))
    flags = [
        "--data=data.csv",
        "--out=m",
        "--n_topics=6",
        "--covariate_columns=by",
        "--sparsity=10",
    ]
    assert "--covariate_columns needs" in run("train", *flags[:-1], "--model=prodlda")[2]
    options = ["--model=unlabelled_scholar", "--interactions", "--word_vectors=glove.txt"]
    status, _, err = run("train", *flags, *options)
    assert status == 0, err
    assert "cover 92.3% of the words" in err
    assert "By=bo goes with" in run("topics", "--model_dir=m")[1]
    model = medjax.load("m")
    assert model.word_vectors is None
    assert model.vector_coverage_["words"] == pytest.approx(60 / 65)
    assert topics.sparsity(model.deviations_) > 0.2
    sailing = model.transform(texts[1::3]).mean(axis=0) - model.transform(texts[::3]).mean(axis=0)
    assert "ahoy" in model.covariate_words(3, topic=int(sailing.argmax()))["By=bo"]
    scores = json.loads(run("evaluate", "--model_dir=m", "--data=data.csv", "--json")[1])
    assert scores["perplexity_bound"] > 10


def test_covariates_become_centred_numbers_and_what_is_missing_is_average():
    columns = {"party": ["a", "b", " A", None] * 4, "year": [*map(str, range(15)), ""]}
    features = covariates.learn(columns)
    assert [feature.name for feature in features] == ["party=a", "party=b", "year"]
    new = covariates.encode(features, {"party": ["b", "new", None], "year": [7, 8, np.nan]}, 3)
    np.testing.assert_allclose(new, [[-2 / 3, 2 / 3, 0], [0, 0, 1 / np.std(range(15))], [0] * 3])
    for given, message in [
        (["a"], "600 documents but the covariate 'covariate' has 1"),
        ({"age": ["#DIV/0!", *range(599)]}, "'age' is numbers, but '#div/0!'"),
        ({"id": [f"n{i}" for i in range(600)]}, "over 500 categories.*'id' has 600"),
    ]:
        with pytest.raises(ValueError, match=message):
            medjax.UnlabelledScholar().prepare(DATA.counts, covariates=given)
    with pytest.raises(ValueError, match="interactions needs covariates"):
        medjax.UnlabelledScholar(interactions=True).prepare(DATA.counts)


def test_importing_medjax_does_not_wait_for_the_libraries_of_networks():
    code = "import sys, medjax; assert not {'equinox', 'optax', 'scipy.stats'} & sys.modules.keys()"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_topics_that_repeat_one_another_are_reported():
    subjects = np.kron(np.eye(2), np.r_[np.full(10, 0.09), np.full(50, 0.002)])
    counts = np.random.default_rng(0).multinomial(40, subjects[np.arange(300) % 2])
    with pytest.warns(UserWarning, match="of 10 topics share 7 of their 10 top words"):
        model = medjax.ProdLDA(n_topics=10, n_iter=20).fit(counts)
    assert "repeats" in model.fitted_.summary(10).notes[0]
