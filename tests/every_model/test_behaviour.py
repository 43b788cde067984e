"""What every model does with awkward input. A model added to `MODELS` is tested here too."""

import pickle
import re

import jax
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import medjax
from medjax.data.dataset import Dataset
from medjax.estimators import MODELS
from medjax.estimators.declaration import trainable
from medjax.report.summary import summarise
from medjax.training import loop
from tests.synthetic import planted_corpus

DATA, FRESH = planted_corpus(), planted_corpus(seed=1)
K = 8
BUILT_IN = trainable()
Y, FRESH_Y = (np.unique(data.labels, return_inverse=True)[1] for data in (DATA, FRESH))


class AnySeeds(medjax.SeededLDA):
    """Seeds topic 0 with the first word of whatever it is given."""

    seed_words: object = ""

    def regularizer(self, data):
        first = data.vocabulary.name(data.counts.indices[0])
        return super().regularizer(data.with_settings(seed_words=[[first]]))


QUICK = {"medlda", "dmm"}
EACH = [pytest.param(name, marks=() if name in QUICK else pytest.mark.slow) for name in BUILT_IN]


@pytest.fixture(scope="module", params=EACH)
def make(request):
    kind = AnySeeds if request.param == "seeded_lda" else MODELS[request.param]
    # Calibrating is five more fits, by code that all share, so here only MedLDA does it.
    brief = {"calibrate": False} if kind.head.has_classes and kind is not medjax.MedLDA else {}
    return lambda **settings: kind(**{"n_topics": K} | brief | settings)


@pytest.fixture(scope="module")
def model(make):
    return make().fit(DATA.texts, Y)


def outputs(model, x):
    methods = ("transform", "predict", "predict_proba")
    return [getattr(model, name)(x) for name in methods if hasattr(model, name)]


def test_an_empty_document_keeps_its_row_and_gets_the_priors_answer(model):
    with pytest.warns(UserWarning, match="3 of 4 documents") as caught:
        proportions = model.transform(["", "mast1", "the of and", None])
    assert len(caught) == 1
    np.testing.assert_array_equal(proportions[[0, 2, 3]], 1 / K)
    np.testing.assert_array_equal(proportions[1], model.transform(["mast1"])[0])


def test_one_word_is_evidence_of_its_own_subject(model):
    stems = ("pan", "mast", "rain")
    alone = model.transform([f"{stem}1" for stem in stems])
    texts = [" ".join(f"{stem}{i % 10}" for i in range(40)) for stem in stems]
    whole = model.transform(texts)
    # A Gaussian prior rightly gives one word less say than a sparse Dirichlet does.
    is_gaussian = hasattr(model, "perplexity_bound") or hasattr(model, "topic_correlation_")
    if isinstance(model, medjax.NVDM):  # Its codes may be rotated, so no one topic need be large.
        odds = np.exp(model.codes(texts) @ model.deviations_)
        own = np.array([np.char.startswith(model.vocabulary_.words, stem) for stem in stems])
        assert (odds.mean(axis=1, where=own) > 2 * odds.mean(axis=1)).all()
    else:
        assert (whole if is_gaussian else alone).max(axis=1).min() > 2 / K
    n_told_apart = len(set(alone.argmax(axis=1)))
    if isinstance(model, medjax.NSTC) and n_told_apart == 2:
        pytest.xfail("from vectors that it learns here, it gives two subjects one topic")
    assert n_told_apart == 3
    assert ((alone - alone.mean(axis=0)) @ whole.T).argmax(axis=1).tolist() == [0, 1, 2]


def test_one_word_and_empty_documents_train(make):
    with pytest.warns(UserWarning, match="1 of 41 documents"):
        model = make().fit(["sun", "moon"] * 20 + [""], [1, 2] * 20 + [1])
    if hasattr(model, "predict"):
        assert np.round(model.predict(["moon", "sun"])).tolist() == [2, 1]
    elif isinstance(model, medjax.SAGE):  # No word meets another, so the background explains all.
        assert not model.deviations_.any()
    else:
        assert np.ptp(model.transform(["moon", "sun"]), axis=0).max() > 0.01
    assert all(np.isfinite(output).all() for output in outputs(model, ["moon"]))


def test_unseen_words_are_dropped_and_their_share_reported(model):
    with pytest.warns(UserWarning, match="75.0% of the tokens"):
        proportions = model.transform(["mast1 zebra yak yak"])
    np.testing.assert_array_equal(proportions, model.transform(["mast1"]))
    assert model.evaluate(["mast1 mast2 mast3 zebra"])["unseen_share"] == 0.25


@pytest.mark.parametrize(
    ("value", "message"), [(-1, "Negative"), (np.nan, "NaN"), (0.5, "fractional.*TF-IDF")]
)
def test_anything_but_counts_is_refused_by_name(make, model, value, message):
    counts = DATA.counts.astype(float)
    counts[3, 3] = value
    with pytest.raises(ValueError, match=message):
        make().fit(counts, Y)
    with pytest.raises(ValueError, match=message):
        model.transform(counts)


def test_a_matrix_of_the_wrong_width_is_refused(model):
    with pytest.raises(ValueError, match="61 columns, but the model has 60"):
        model.transform(np.ones((1, 61), int))


def test_transform_ignores_the_batch_and_its_order(model):
    whole = model.transform(FRESH.texts)
    np.testing.assert_array_equal(model.transform(FRESH.texts), whole)
    np.testing.assert_allclose(model.transform(FRESH.texts[::-1])[::-1], whole, atol=1e-6)
    np.testing.assert_allclose(model.transform([FRESH.texts[77]])[0], whole[77], atol=1e-6)
    np.testing.assert_allclose(whole.sum(axis=1), 1, atol=1e-5)
    assert model.transform([]).shape == (0, K)


def test_fit_transform_is_fit_then_transform_for_iterators_and_pandas_too(make, model):
    frame = pd.DataFrame({"text": DATA.texts, "label": Y}, index=range(300, 0, -2))
    inputs = [(iter(DATA.texts), iter(Y)), (frame.text, frame.label.astype("category"))]
    for x, y in inputs:
        np.testing.assert_array_equal(make().fit_transform(x, y), model.transform(DATA.texts))


def test_many_classes_with_string_labels(make):
    if not isinstance(make(), medjax.Classifier):
        pytest.skip("it has no classes")
    labels = [f"class {i % 30}" for i in range(300)]
    texts = [f"word{i % 30} term{i % 30} item{i % 30} common" for i in range(300)]
    model = make(n_topics=None).fit(texts, labels)
    assert np.mean(model.predict(texts) == np.array(labels)) > 0.95


def test_coherence_is_defined_when_top_words_are_absent_from_the_reference(model):
    assert -1 <= model.evaluate(["mast1 mast2"])["npmi"] < -0.8


def test_perplexity_does_not_depend_on_the_size_of_the_test_set(model):
    small, large = (model.evaluate(FRESH.texts * n)["perplexity"] for n in (2, 20))
    if isinstance(model, medjax.STC | medjax.MedSTC | medjax.NSTC | medjax.NTM):
        assert np.isnan(small)
        return
    assert small == pytest.approx(large, rel=0.02)
    assert 10 < large < len(DATA.words)


def test_tiny_priors_and_many_topics_give_valid_topics(make):
    priors = dict.fromkeys({"alpha", "beta"} & make().get_params().keys(), 1e-10)
    model = make(n_topics=300, n_iter=2, **priors).fit(DATA.counts, Y)
    np.testing.assert_allclose(model.topic_word_.sum(axis=1), 1)
    np.testing.assert_allclose(model.transform(FRESH.counts).sum(axis=1), 1, atol=1e-4)


def test_a_value_that_is_not_finite_stops_the_run_and_names_the_step(make, monkeypatch):
    def spoil(info, iteration, checked=loop.checked):
        return checked(jax.tree.map(lambda x: x * [1, 1, np.nan][iteration], info), iteration)

    monkeypatch.setattr(loop, "checked", spoil)
    with pytest.raises(FloatingPointError, match="nan in iteration 2"):
        make().fit(DATA.texts, Y)


def test_a_corpus_far_too_large_to_be_dense_stays_sparse(make):
    docs = np.arange(50_000)
    counts = sparse.csr_array((np.full(len(docs), 2), (docs, docs % 2 * 299_999)))  # 60 GB dense
    model = make(n_iter=2).fit(counts, docs % 2)
    assert model.transform(counts[:4]).shape == (4, K)
    assert model.word_topic_counts_.any(axis=1).sum() == 2


def test_saving_and_pickling_keep_every_prediction_and_attribute(model, tmp_path):
    model.save(tmp_path)
    for copy in (medjax.load(tmp_path), pickle.loads(pickle.dumps(model))):
        np.testing.assert_equal(outputs(copy, FRESH.texts), outputs(model, FRESH.texts))
        np.testing.assert_equal(copy.topic_word_, model.topic_word_)
        assert vars(copy).keys() == vars(model).keys()
        assert copy.trained_on(DATA.texts).all()


def test_a_stopped_run_resumes_to_the_same_model(make, model, tmp_path, monkeypatch):
    def stop(info, iteration, checked=loop.checked):
        if iteration == len(model.history_) - 4:
            raise KeyboardInterrupt
        return checked(info, iteration)

    with monkeypatch.context() as patch:
        patch.setattr(loop, "checked", stop)
        with pytest.raises(KeyboardInterrupt):
            make().fit(DATA.texts, Y, medjax.Checkpoint(tmp_path, seconds=0))
    resumed = make().fit(DATA.texts, Y, medjax.Checkpoint(tmp_path, resume=True))
    np.testing.assert_equal(outputs(resumed, FRESH.texts), outputs(model, FRESH.texts))


def test_a_topic_has_one_number_everywhere(model, run):
    model.save("m")
    words = model.top_words(3)
    listed = run("topics", "--model_dir=m", "--n_words=3")[1].splitlines()[1:]
    assert [(int(line.split()[0]), line.split()[3:]) for line in listed] == [
        (topic, [*name.split(), *words[topic]]) for topic, name in enumerate(model.topic_names_)
    ]
    report = summarise(model, Dataset(FRESH.texts, FRESH_Y.tolist()), "")
    assert [topic["words"][:3] for topic in report["topics"]] == words
    explanation = str(model.explain(FRESH.texts[0])) if hasattr(model, "explain") else ""
    for topic, shown in re.findall(r"topic (\d+) \((.*)\)", explanation):
        assert shown.split()[:3] == words[int(topic)]
    best = model.top_words(1, distinctive=False)
    export = model.to_pyldavis(FRESH.texts)
    for row, word in zip(export["topic_term_dists"], best[1:] + best[:1], strict=True):
        assert word in ([], [export["vocab"][row.argmax()]])


def test_topics_can_be_named_merged_and_dropped(model, tmp_path):
    model.rename({5: "mine"}).merge([1, 5]).drop([0]).save(tmp_path)
    edited = pickle.loads(pickle.dumps(medjax.load(tmp_path)))
    shares, before = edited.transform(FRESH.texts), model.transform(FRESH.texts)
    expected = np.column_stack([before[:, [1, 5]].sum(axis=1), before[:, [2, 3, 4, 6, 7]]])
    np.testing.assert_allclose(shares * (1 - before[:, :1]), expected, atol=1e-5)
    np.testing.assert_allclose(edited.topic_word_.sum(axis=1), 1, atol=1e-5)
    assert edited.topic_table(FRESH.texts).name[0] == "mine"
    assert edited.top_words()[1:4] == model.top_words()[2:5]
    assert (
        summarise(edited, Dataset(FRESH.texts, FRESH_Y.tolist()), "")["topics"][0]["name"] == "mine"
    )
    if model.head.has_labels:
        np.testing.assert_allclose(edited.task_scores(FRESH.texts), shares @ edited.coef_.T)
        explanation = edited.explain(FRESH.texts[0])
        assert sum(x for _, x in explanation.words) == pytest.approx(explanation.score, abs=1e-3)


def test_a_covariate_has_effects_and_a_coin_has_none(model):
    coin = np.random.default_rng(0).integers(2, size=len(Y))
    table = medjax.effects(model, FRESH.texts, {"class": FRESH.labels, "coin": coin})
    least = table.groupby(table.term.str[:4]).p_adjusted.min()
    assert least["clas"] < 1e-6
    assert least["coin"] > 0.01


@pytest.mark.filterwarnings("ignore:topics .* were not found again")
def test_topics_keep_their_numbers_when_trained_again(make, model):
    used = np.argsort(-model.topic_table().share.to_numpy())[:3]
    again = make(random_state=1).fit(DATA.texts, Y, start=model.rename({used[0]: "mine"}))
    before, after = (np.sqrt(each.topic_word_[used]) for each in (model, again))
    likeness, is_named = (before * after).sum(axis=1), again.topic_names_[used[0]] == "mine"
    if isinstance(model, medjax.STC | medjax.NSTC) and not (is_named and likeness.mean() > 0.75):
        assert is_named == (likeness[0] >= 0.5)
        pytest.xfail("it starts afresh, and another seed gives it other topics")
    assert is_named
    assert likeness.mean() > 0.75


def test_chinese_is_segmented_and_given_tokens_are_kept(make):
    texts, labels = ["我的猫喜欢吃鱼", "这家酒店的房间很干净"] * 20, [1, 2] * 20
    assert {"猫", "酒店", "房间"} <= set(make().prepare(texts, labels).vocabulary.words)
    tokens = [["的", "a"], ["The"]] * 20
    assert make().prepare(tokens, labels).vocabulary.words == ["The", "a", "的"]


def test_characters_predict_but_only_words_are_listed():
    model = medjax.MedLDA().fit(
        ["我的猫喜欢吃鱼", "这家酒店的房间很干净"] * 20, ["宠物", "酒店"] * 20
    )
    assert model.predict(["猫", "店"]).tolist() == ["宠物", "酒店"]
    assert "‹" not in str(model.top_words())


def test_pipelines_and_grid_searches_work(make):
    pipeline = make_pipeline(CountVectorizer(), clone(make()))
    grid = {f"{pipeline.steps[1][0]}__n_iter": [20, 40]}
    everything = [(np.arange(len(Y)),) * 2]  # Folds of another size would compile again.
    search = GridSearchCV(pipeline, grid, cv=everything, error_score="raise").fit(DATA.texts, Y)
    least = 0.8 if hasattr(search, "predict") else -np.log(len(DATA.words) * 0.8)
    if isinstance(make(), medjax.STC | medjax.NSTC | medjax.NTM):  # The score is minus a loss.
        least = make(n_iter=1).fit(DATA.texts).score(FRESH.texts)
    assert search.score(FRESH.texts, FRESH_Y) > least


EXPECTED_FAILURES = {
    "check_n_features_in_after_fitting": "it is refused, in a message about words, not features",
    "check_estimators_empty_data_messages": "it is refused, in a message about words, not features",
    "check_dtype_object": "a table of objects is taken for several columns of text, and refused",
    "check_supervised_y_2d": "one column of 0 and 1 is a matrix of one label, and needs no warning",
    "check_decision_proba_consistency": "it ignores the tags, and passes negative numbers",
}


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", [medjax.MedLDA, medjax.MedLDARegressor, medjax.LDA])
def test_scikit_learns_checks(kind):
    results = check_estimator(
        kind(n_topics=K), expected_failed_checks=EXPECTED_FAILURES, on_fail=None
    )
    failed = {r["check_name"]: str(r["exception"]) for r in results if r["status"] == "failed"}
    assert not failed
    assert sum(r["status"] == "passed" for r in results) > 35
