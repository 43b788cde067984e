"""`medjax.MedLDA`, from its inputs to its answers."""

import warnings

import jax
import numpy as np
import pytest
from scipy import sparse

import medjax
from medjax.corpus import make_corpus
from medjax.models import medlda
from medjax.training import memory
from tests.synthetic import CLASSES, SETTINGS, planted_corpus


def fit(x, y, **settings):
    return medjax.MedLDA(**SETTINGS | settings).fit(x, y)


@pytest.fixture(scope="module")
def count_model(planted):
    return fit(sparse.csr_matrix(planted.counts), planted.labels)


@pytest.fixture
def compilations():
    """The programs that XLA compiles during a test."""
    events = []

    def record(event, *_, **__):
        if event.endswith("backend_compile_duration"):
            events.append(event)

    jax.monitoring.register_event_duration_secs_listener(record)
    jax.jit(lambda: 1)()
    assert events.pop()
    yield events
    jax.monitoring.unregister_event_duration_listener(record)


@pytest.mark.parametrize("seed", range(3))
def test_planted_topics_are_recovered(planted, seed):
    rng = np.random.default_rng(seed)
    proportions = rng.dirichlet(np.full(6, 0.2), 150)
    counts = rng.multinomial(planted.counts.sum(axis=1), proportions @ planted.topic_word)
    labels = proportions[:, :3].argmax(axis=1)
    model = fit(counts, labels, n_topics=6, alpha=0.2, n_iter=300, c=0.1, random_state=seed)
    overlap = np.minimum(planted.topic_word[:, None], model.topic_word_).sum(axis=2)
    assert overlap.max(axis=1).min() > 0.85


def test_new_documents_are_classified(count_model):
    np.testing.assert_allclose(count_model.topic_word_.sum(axis=1), 1)
    fresh = planted_corpus(seed=1)
    assert count_model.score(fresh.counts, fresh.labels) > 0.97


def test_texts_and_token_lists_give_the_same_model(text_model, planted):
    token_model = fit(iter(planted.tokens), np.array(planted.labels))
    np.testing.assert_array_equal(token_model.topic_word_, text_model.topic_word_)
    np.testing.assert_array_equal(
        text_model.transform(planted.tokens), text_model.transform(planted.texts)
    )
    best_topic = text_model.coef_[CLASSES.index("sailing")].argmax()
    assert all(word.startswith("mast") for word in text_model.top_words(3)[best_topic])


def test_the_paper_preset_is_the_papers_algorithm(planted):
    model = medjax.MedLDA(preset="paper", n_topics=8, n_iter=3, random_state=5)
    model.fit(planted.counts, planted.labels)
    assert model.settings_._asdict() == {
        "n_topics": 8,
        "n_iter": 3,
        "variant": "full",
        "svm_passes": 3,
        "c": 3,
        "margin": 10,
        "alpha": 10 / 8,
        "beta": 0.01,
        "epsilon": 2 / 8,
        "doc_epsilon": False,
        "shrink": False,
        "label_start": 0,
        "damp_counts": False,
        "rounds": 4,
        "samples": 1,
        "doc_start": 0,
        "refit": False,
        "background": False,
        "calibrate": False,
        "word_terms": False,
        "inference_steps": 10,
        "seed": 5,
    }
    labels = np.where(np.array(planted.labels)[:, None] == CLASSES, 1, -1).astype(np.int8)
    corpus = make_corpus(planted.counts, bucket=True)
    labels = np.pad(labels, [(0, corpus.n_docs - len(labels)), (0, 0)])
    inputs = (corpus, labels, medlda.paper_hyper(8), medlda.Config(8))
    keys = [jax.random.fold_in(jax.random.key(5), i) for i in range(4)]
    state = jax.jit(medlda.init, static_argnums=4)(keys[0], *inputs)
    for key in keys[1:]:
        state, _ = jax.jit(medlda.step, static_argnums=5)(key, state, *inputs)
    np.testing.assert_array_equal(model.word_topic_counts_, state.chain.counts.word_topic[:60])
    np.testing.assert_allclose(model.coef_, state.classifier.coef, atol=1e-4)


def test_the_default_settings_learn(planted):
    fresh = planted_corpus(seed=1)
    assert (
        medjax.MedLDA().fit(planted.texts, planted.labels).score(fresh.texts, fresh.labels) > 0.95
    )


def test_a_seed_fixes_the_result_and_a_second_fit_compiles_nothing(
    count_model, planted, compilations
):
    np.testing.assert_array_equal(fit(planted.counts, planted.labels).coef_, count_model.coef_)
    drawn = fit(planted.counts, planted.labels, random_state=None, c=2.5, margin=3, n_iter=2)
    again = fit(
        planted.counts, planted.labels, random_state=drawn.settings_.seed, c=2.5, margin=3, n_iter=2
    )
    np.testing.assert_array_equal(drawn.coef_, again.coef_)
    assert (drawn.coef_ != count_model.coef_).any()
    assert not compilations


def test_a_corpus_of_nearly_the_same_size_compiles_nothing(count_model, planted, compilations):
    model = fit(planted.counts[:-5, :-3], planted.labels[:-5])
    assert model.topic_word_.shape == (8, 57)
    assert not compilations


def test_prediction_compiles_nothing_for_a_new_length(text_model, planted, compilations):
    text_model.predict(planted.texts[:1])
    compilations.clear()
    for length in (1, 7, 33, 60):
        text_model.predict([planted.words[:length] * 50] * length)
    assert not compilations


def test_scores_probabilities_and_explanations_agree(text_model, planted):
    texts = planted.texts
    scores, probabilities = text_model.decision_function(texts), text_model.predict_proba(texts)
    np.testing.assert_allclose(scores, text_model.transform(texts) @ text_model.coef_.T)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    assert (text_model.classes_[probabilities.argmax(axis=1)] == text_model.predict(texts)).all()

    explanation = text_model.explain(texts[1] + " zebra")
    assert (explanation.label, explanation.unseen_words) == ("sailing", ["zebra"])
    assert sum(p.value for p in explanation.contributions) == pytest.approx(scores[1, 1], rel=1e-4)
    assert sum(value for _, value in explanation.words) == pytest.approx(scores[1, 1], rel=1e-4)
    assert explanation.words[0][0].startswith("mast")
    assert "mast" in str(explanation)
    assert "no evidence" in str(text_model.explain("zebra"))
    assert text_model.explain(texts[1], "weather").score == pytest.approx(scores[1, 2], rel=1e-4)


def test_a_row_of_counts_can_be_explained(count_model, planted):
    for row in (planted.counts[2], sparse.csr_array(planted.counts[2:3])):
        assert count_model.explain(row).label == "weather"


@pytest.mark.parametrize("steps", [1, 3])
def test_the_words_of_an_explanation_add_up_with_damped_counts_too(planted, steps):
    model = fit(planted.texts, planted.labels, damp_counts=True, inference_steps=steps)
    for explanation in model.explain_each(planted.texts[:5]):
        terms = (explanation.words, explanation.word_terms(2), explanation.topic_terms(2))
        totals = [sum(value for _, value in each) for each in terms]
        assert totals == pytest.approx([explanation.score] * 3, abs=1e-4)


def test_scoring_the_training_rows_says_so(text_model, planted):
    fresh = planted_corpus(seed=1)
    reordered = " ".join(reversed(planted.tokens[0])).upper()
    assert text_model.trained_on([reordered, fresh.texts[0]]).tolist() == [True, False]
    with pytest.warns(UserWarning, match="150 of these 150 documents were in the training data"):
        assert text_model.evaluate(planted.texts, planted.labels)["trained_on_share"] == 1
    with warnings.catch_warnings(action="error"):
        text_model.score(fresh.texts, fresh.labels)


def test_a_fit_too_large_for_memory_is_refused_before_it_starts(monkeypatch):
    monkeypatch.setattr(memory, "available", lambda: 2e9)
    counts = sparse.eye_array(40_000, 20_000, format="csr")
    with pytest.raises(ValueError, match=r"about \d.\d GB of memory, past the limit of 2.0 GB"):
        fit(counts, np.arange(40_000) % 2, n_topics=30_000)


def test_the_export_for_pyldavis_keeps_the_topics_numbers(text_model, planted):
    export = text_model.to_pyldavis(planted.texts)
    assert (export["sort_topics"], export["start_index"]) == (False, 1)
    topics = [*range(1, 8), 0]
    assert export["plot_opts"]["ylab"] == "Circle 8 is topic 0"
    np.testing.assert_array_equal(export["topic_term_dists"], text_model.topic_word_[topics])
    shares = text_model.transform(planted.texts)[:, topics]
    np.testing.assert_allclose(export["doc_topic_dists"], shares, atol=1e-6)
    np.testing.assert_allclose(export["doc_topic_dists"].sum(axis=1), 1)
    assert export["doc_lengths"].tolist() == planted.counts.sum(axis=1).tolist()
    frequencies = dict(zip(export["vocab"], export["term_frequency"], strict=True))
    assert frequencies == dict(zip(planted.words, planted.counts.sum(axis=0), strict=True))


def test_two_classes_share_one_task(planted):
    y = np.array(planted.labels) == "sailing"
    model = fit(planted.counts, y)
    scores = model.decision_function(planted.counts)
    assert (model.coef_.shape, scores.shape) == ((1, 8), (150,))
    assert model.predict(planted.counts).dtype == bool
    assert np.mean(model.predict(planted.counts) == y) > 0.97
    np.testing.assert_array_equal(model.predict_proba(planted.counts)[:, 1] > 0.5, scores > 0)
    assert model.explain(planted.counts[0]).label is False


def test_multi_label_answers_come_in_the_form_they_were_given(planted):
    lists = [
        {"cooking": [], "sailing": ["out", "sea"]}.get(c, ["out", "sky"]) for c in planted.labels
    ]
    matrix = np.array([[name in row for name in ("out", "sea", "sky")] for row in lists], int)
    from_lists, from_matrix = fit(planted.counts, lists), fit(planted.counts, matrix)
    assert from_lists.predict(planted.counts) == lists
    np.testing.assert_array_equal(from_matrix.predict(planted.counts), matrix)
    np.testing.assert_array_equal(from_matrix.predict_proba(planted.counts) > 0.5, matrix)
    assert from_lists.score(planted.counts, lists) == from_lists.score(planted.counts, matrix) == 1


def test_unlabelled_documents_inform_only_the_topics(planted):
    model = fit(planted.counts, planted.labels[:30] + [None] * 120)
    assert model.classes_.tolist() == CLASSES
    assert model.word_topic_counts_.sum() == planted.counts.sum()
    assert model.score(planted.counts, planted.labels) > 0.9


@pytest.mark.parametrize(
    "settings",
    [{"alpha": 1e-10, "beta": 1e-10}, {"c": 1e6, "margin": 1e6}, {"epsilon": 0}, {"epsilon": 1}],
)
def test_extreme_settings_give_valid_topics(planted, settings):
    model = fit(planted.counts, planted.labels, **settings)
    np.testing.assert_array_equal(model.word_topic_counts_.sum(axis=1), planted.counts.sum(axis=0))
    np.testing.assert_allclose(model.transform(planted.counts).sum(axis=1), 1, atol=1e-4)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"n_topics": 0}, "n_topics"),
        ({"n_topics": 2.5}, "n_topics"),
        ({"n_topics": 10**6}, "n_topics"),
        ({"c": -1}, "c must"),
        ({"alpha": float("nan")}, "alpha"),
        ({"variant": "fast"}, "variant must be one of monte_carlo"),
        ({"preset": None}, "preset"),
        ({"stop_words": "english"}, "stop_words"),
        ({"token_pattern": "("}, "token_pattern"),
        ({"tokenizer": "split"}, "tokenizer"),
        ({"min_df": 500}, "min_df"),
    ],
)
def test_bad_settings_are_refused_by_name(planted, settings, message):
    with pytest.raises(ValueError, match=message):
        fit(planted.texts, planted.labels, **settings)


def test_mismatched_input_is_refused(count_model, planted):
    with pytest.raises(ValueError, match="59 columns, but the model has 60"):
        count_model.predict(planted.counts[:, 1:])
    with pytest.raises(ValueError, match="trained on a count matrix"):
        count_model.predict(["mast1"])
    with pytest.raises(ValueError, match="150 documents but y has 149"):
        fit(planted.counts, planted.labels[1:])
    with pytest.raises(ValueError, match="every document is empty"):
        fit(["the", ""], ["a", "b"])
    with pytest.raises(ValueError, match="not fitted"):
        medjax.MedLDA().predict(["mast1"])


@pytest.mark.slow
def test_a_heavy_loss_does_not_collapse_the_regressors_topics():
    data = planted_corpus(400)
    values = data.counts[:, :10].sum(axis=1) / data.counts.sum(axis=1)
    values += np.random.default_rng(0).normal(0, 0.2, 400)

    def fit(**settings):
        return medjax.MedLDARegressor(n_topics=8, **settings).fit(data.counts, values)

    usual, heavy, unbounded = fit(), fit(c=256), fit(c=256, reach=1e10, svm_passes=3)
    assert heavy.score(data.counts, values) > usual.score(data.counts, values) - 0.05
    perplexities = [x.evaluate(data.counts)["perplexity"] for x in (usual, heavy, unbounded)]
    assert perplexities[1] < 1.1 * perplexities[0] < perplexities[2]


@pytest.mark.slow
def test_a_large_corpus_of_about_the_same_size_compiles_nothing(compilations):
    def fit_random(n_docs, n_words):
        rng = np.random.default_rng(n_docs)
        counts, labels = rng.poisson(100 / n_words, (n_docs, n_words)), rng.integers(3, size=n_docs)
        model = medjax.MedLDA(n_topics=4, n_iter=1, background=False)
        data = model.prepare(counts, labels)
        model.fit_prepared(data).predict(counts[:5])
        return int(data.corpus().real_blocks)

    assert fit_random(11_000, 900) == 3
    compilations.clear()
    assert fit_random(10_000, 700) == 2
    assert not compilations
