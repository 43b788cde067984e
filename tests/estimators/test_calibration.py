"""Folds, honest confidence, and word terms."""

import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.svm import LinearSVC

import medjax
from medjax.corpus import as_counts
from medjax.estimators import folds, held_out
from medjax.estimators.word_terms import fit_word_terms
from medjax.report.headline import describe_held_out
from tests.synthetic import CLASSES, planted_corpus

DATA, FRESH = planted_corpus(250), planted_corpus(1000, 1)
CLASSIFIERS = [
    medjax.MedLDA(),
    pytest.param(medjax.MedSTC(), marks=pytest.mark.slow),
    pytest.param(medjax.Scholar(n_iter=8, held_out_share=0), marks=pytest.mark.slow),
]


def rare_words(n_docs, seed):
    """Each document has words of its own, so any labels can be memorised."""
    return np.random.default_rng(seed).poisson(20 / 1500, (n_docs, 1500))


@pytest.mark.parametrize("model", CLASSIFIERS, ids=lambda model: model.name)
def test_no_fold_sees_the_labels_that_it_predicts(model):
    data = model.prepare(DATA.counts, DATA.labels)
    with folds.running(model, data, with_words=True) as started:
        before = started.folds()
    tested = np.concatenate([fold.test for fold in before])
    assert len(set(tested)) == len(tested) > 240
    train, test = before[0][:2]
    changed = data.targets.copy()
    changed[test] = np.roll(changed[test], 1, axis=1)
    after = folds.run_fold(model, data.replace(targets=changed), train, test, model.family.fold)
    np.testing.assert_array_equal(after.scores, before[0].scores)
    np.testing.assert_array_equal(after.word_scores, before[0].word_scores)


@pytest.mark.parametrize("model", CLASSIFIERS, ids=lambda model: model.name)
def test_coin_flips_earn_no_confidence(model):
    found = []
    for seed in range(3):
        labels = np.random.default_rng(seed).choice(["a", "b"], 250)
        fitted = model.copy_with().fit(rare_words(250, 0), labels)
        found.append(fitted.predict_proba(rare_words(500, 1)).max(axis=1).mean())
    assert np.mean(found) < 0.55


@pytest.mark.slow
def test_coin_flips_fool_the_refit_alone_and_a_skewed_coin_gives_its_odds():
    labels = np.random.default_rng(0).choice(["a", "b"], 250, p=[0.8, 0.2])
    x, new = rare_words(250, 0), rare_words(500, 1)
    raw, fitted = (medjax.MedLDA(calibrate=c).fit(x, labels) for c in (False, True))
    assert fitted.predict_proba(new)[:, 0].std() < raw.predict_proba(new)[:, 0].std() / 2
    assert fitted.predict_proba(new)[:, 0].mean() == pytest.approx(np.mean(labels == "a"), abs=0.03)


@pytest.mark.parametrize("block_tokens", [None, 3000])
@pytest.mark.slow
def test_the_folds_reuse_the_programs_of_the_whole(new_programs, block_tokens):
    model = medjax.MedLDA(n_topics=7, n_iter=2)
    data = model.prepare(DATA.counts, DATA.labels)
    data = data.replace(schedule=data.schedule._replace(block_tokens=block_tokens))
    model.fit_prepared(data)
    assert new_programs.count("begin_step") == 1
    fold = model.family.fold(model, data, np.arange(200))
    part = medjax.TopicModel.fit_prepared(model.copy_with(), fold)
    tokens = np.ceil(np.log2(1 + DATA.counts[:200])).sum(axis=0) * part.settings_.samples
    np.testing.assert_array_equal(part.word_topic_counts_.sum(axis=1), tokens)


def test_the_words_own_model_is_scikit_learns():
    counts, signs = as_counts(DATA.counts), np.where(np.arange(250) % 3 == 0, 1, -1)
    terms, intercept = fit_word_terms(counts, signs[:, None])
    weigh = TfidfTransformer(sublinear_tf=True).fit(DATA.counts)
    svm = LinearSVC().fit(weigh.transform(DATA.counts), signs)
    np.testing.assert_allclose(
        (terms.scores(as_counts(FRESH.counts)) + intercept)[:, 0],
        svm.decision_function(weigh.transform(FRESH.counts)),
        atol=0.1,
    )


def decided_by_one_word(data, form):
    """Two topics have no room to follow a word that any document may hold."""
    picks = np.random.default_rng(len(data.labels)).integers(
        2 + (form != "two"), size=len(data.labels)
    )
    labels = np.array(CLASSES)[picks].tolist()
    texts = [f"{text} {label}" for text, label in zip(data.texts, labels, strict=True)]
    return texts, [[label] for label in labels] if form == "lists" else labels


@pytest.mark.parametrize("form", ["two", "three", "lists"])
@pytest.mark.slow
def test_word_terms_catch_what_topics_miss_and_are_explained_exactly(form, tmp_path):
    (x, y), new = decided_by_one_word(DATA, form), decided_by_one_word(FRESH, form)
    model = medjax.MedLDA(n_topics=2, label_start=0, c=0.01)
    assert model.fit(x, y).score(*new) < 0.7
    assert model.word_coef_ is None
    assert "--word_terms" in describe_held_out(held_out.score(model, model.prepare(x, y), y))

    model.set_params(word_terms=True).fit(x, y).save(tmp_path)
    loaded = medjax.load(tmp_path)
    assert loaded.score(*new) > 0.95
    np.testing.assert_array_equal(loaded.predict_proba(new[0]), model.predict_proba(new[0]))
    score = held_out.score(model, model.prepare(x, y), y)
    assert score["score"] > 0.95
    assert "--word_terms" not in describe_held_out(score)

    best = model.head_.class_scores(model.task_scores(new[0][:9])).max(axis=1)
    for found, score in zip(loaded.explain_each(new[0][:9]), best, strict=True):
        assert found.score == pytest.approx(score, abs=1e-4)
        assert found.from_topics + found.from_word_terms == found.score
        for terms in (found.words, found.topic_terms(), found.word_terms()):
            assert sum(value for _, value in terms) == pytest.approx(score, abs=1e-3)
    assert "is from topics" in str(found)


@pytest.mark.slow
def test_stock_texts_are_trusted_though_they_earn_no_held_out_score():
    words = np.arange(100).reshape(20, 5)
    texts = [" ".join(f"w{word}" for word in row) for row in words]
    labels, model = ["common"] * 14 + ["rare"] * 6, medjax.MedLDA()
    data = model.prepare(texts * 12, labels * 12)
    assert model.fit_prepared(data).predict(texts, min_confidence=0.9) == labels
    assert held_out.score(model, data, labels * 12)["score"] < 0.8


@pytest.mark.slow
def test_word_terms_are_refused_if_nothing_can_be_held_out():
    with pytest.raises(ValueError, match="word_terms needs enough"):
        medjax.MedLDA(word_terms=True).fit(["red apple", "blue sky"], [0, 1])
