"""What a model gets from scikit-learn's base classes, and from its own declaration."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.base import clone
from sklearn.compose import make_column_transformer

import medjax
from medjax.estimators import MODELS
from tests.synthetic import SETTINGS


def test_set_output_gives_named_columns_and_changes_nothing_else(planted, text_model):
    texts = pd.Series(planted.texts, index=range(300, 0, -2))
    model = clone(medjax.MedLDA(**SETTINGS).set_output(transform="pandas"))
    frame = model.fit_transform(x=texts, y=planted.labels)
    assert (
        list(frame.columns)
        == list(model.get_feature_names_out())
        == [f"topic_{k}" for k in range(8)]
    )
    assert frame.index.equals(texts.index)
    np.testing.assert_array_equal(frame, text_model.transform(x=planted.texts))
    assert model.predict(texts).tolist() == text_model.predict(planted.texts).tolist()
    scores = medjax.assess(model, planted.texts, planted.labels)
    assert scores == medjax.assess(text_model, planted.texts, planted.labels)


def test_it_is_one_step_of_a_column_transformer(planted):
    frame = pd.DataFrame({"text": planted.texts, "age": range(150)})
    both = make_column_transformer((medjax.MedLDA(**SETTINGS), "text"), remainder="passthrough")
    with sklearn.config_context(transform_output="pandas"):
        found = both.fit_transform(frame, planted.labels)
    assert list(found.columns[-2:]) == ["medlda__topic_7", "remainder__age"]


def test_feature_names_are_the_words_if_there_are_any(planted, text_model):
    model = medjax.MedLDA(**SETTINGS)
    model.fit(pd.DataFrame(planted.counts, columns=planted.words), planted.labels)
    assert model.feature_names_in_.tolist() == planted.words
    assert text_model.feature_names_in_.tolist() == sorted(planted.words)
    assert not hasattr(model.fit(planted.counts, planted.labels), "feature_names_in_")


def test_a_notebook_can_show_it(text_model):
    assert "n_topics=8" in text_model._repr_html_()
    assert not {"predict", "explain", "coef_"} & set(dir(medjax.LDA()))


def test_a_random_state_gives_the_seed_which_is_then_recorded(planted, tmp_path):
    def fit(state, checkpoint=None):
        model = medjax.MedLDA(**SETTINGS, random_state=state)
        return model.fit(planted.texts, planted.labels, checkpoint)

    state = np.random.RandomState(3)
    first, second = fit(state, medjax.Checkpoint(tmp_path)), fit(state)
    assert fit(np.random.RandomState(3)).settings_ == first.settings_ != second.settings_
    resumed = fit(state, medjax.Checkpoint(tmp_path, resume=True))
    first.save(tmp_path)
    again = clone(medjax.load(tmp_path)).fit(planted.texts, planted.labels)
    for model in (resumed, again):
        np.testing.assert_array_equal(model.coef_, first.coef_)


def test_a_subclass_may_take_a_new_name_and_new_defaults(planted, monkeypatch):
    monkeypatch.setitem(MODELS, "brief", None)
    del MODELS["brief"]

    class Brief(medjax.ProdLDA):
        name = "brief"
        n_iter = 2

    model = Brief()
    assert model.prepare(planted.counts).settings.n_iter == 2
    assert model.design(None) == medjax.ProdLDA().design(None)
    assert "Default: 2." in Brief.__doc__
    with pytest.raises(TypeError, match="Brief.. got an unexpected keyword argument 'c'"):
        Brief(c=1)
