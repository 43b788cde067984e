"""Saving and loading."""

import json
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import clone

import medjax
from medjax.storage import archive
from tests.synthetic import SETTINGS

RELEASED = Path(__file__).parents[1] / "released"


@pytest.mark.parametrize("form", ["texts", "tokens", "counts"])
def test_a_loaded_model_is_the_saved_one(planted, tmp_path, form):
    x = getattr(planted, form)
    y = {
        "texts": planted.labels,
        "tokens": [7, "7", "seven"] * 50,
        "counts": np.eye(3, dtype=int)[np.arange(150) % 3],
    }[form]
    settings = SETTINGS | {
        "n_topics": np.int64(8),
        "stop_words": ["zebra"],
        "token_pattern": r"\w+",
    }
    model = medjax.MedLDA(**settings).fit(x, y)
    model.save(tmp_path / "new" / "model")
    loaded = medjax.load(tmp_path / "new" / "model")

    for method in ("predict", "decision_function", "predict_proba", "transform"):
        np.testing.assert_array_equal(
            getattr(loaded, method)(x), getattr(model, method)(x), strict=True
        )
    for name in ("topic_word_", "coef_", "classes_"):
        np.testing.assert_array_equal(getattr(loaded, name), getattr(model, name), strict=True)
    assert (loaded.settings_, loaded.history_) == (model.settings_, model.history_)
    assert loaded.get_params() == model.get_params()
    assert loaded.top_words() == model.top_words()
    assert loaded.vocabulary_.tokenizer == model.vocabulary_.tokenizer


@pytest.mark.parametrize("version", range(1, archive.FORMAT_VERSION + 1))
def test_every_released_format_still_predicts_what_it_did(version):
    folder = RELEASED / f"format_{version}"
    expected = json.loads((folder / "expected.json").read_text(encoding="utf-8"))
    model = medjax.load(folder)
    assert model.predict(expected["texts"]).tolist() == expected["labels"]
    np.testing.assert_allclose(
        model.decision_function(expected["texts"]), expected["scores"], atol=1e-4
    )
    probabilities = model.predict_proba(expected["texts"])
    np.testing.assert_allclose(probabilities, expected["probabilities"], atol=1e-4)
    assert model.top_words(3) == expected["top_words"]


@pytest.mark.parametrize("folder", sorted(RELEASED.glob("*/models/*")), ids=lambda path: path.name)
def test_every_released_model_still_opens_and_its_checkpoint_resumes(folder, tmp_path):
    data = json.loads((folder.parent.parent / "expected.json").read_text(encoding="utf-8"))
    model, expected = medjax.load(folder), np.load(folder / "expected.npy")
    method = "task_scores" if hasattr(model, "coef_") else "transform"
    np.testing.assert_allclose(getattr(model, method)(data["texts"]), expected, atol=1e-3)
    shutil.copy(folder / archive.CHECKPOINT, tmp_path)
    labels = np.unique(data["y"], return_inverse=True)[1]
    resumed = clone(model).fit(data["x"], labels, medjax.Checkpoint(tmp_path, resume=True))
    np.testing.assert_allclose(resumed.topic_word_, model.topic_word_, atol=1e-6)


def test_a_released_model_keeps_its_covariates(tmp_path):
    folder = RELEASED / "format_3" / "covariates"
    x = json.loads((folder.parent / "expected.json").read_text(encoding="utf-8"))["x"]
    given, model = {"by": np.resize(["ann", "bo"], len(x))}, medjax.load(folder)
    shutil.copy(folder / archive.CHECKPOINT, tmp_path)
    resumed = clone(model).fit(x, None, medjax.Checkpoint(tmp_path, resume=True), given)
    for each in (model, resumed):
        assert list(each.covariate_words(1)) == ["by=ann", "by=bo"]
        np.testing.assert_allclose(
            each.transform(x, given), np.load(folder / "expected.npy"), atol=1e-3
        )


def test_a_tokenizer_is_never_saved_but_can_be_given_again(planted, tmp_path):
    model = medjax.MedLDA(**SETTINGS, tokenizer=str.split).fit(planted.texts, planted.labels)
    model.save(tmp_path)
    with pytest.raises(ValueError, match=r"medjax.load\(path, tokenizer"):
        medjax.load(tmp_path).predict(planted.texts)
    loaded = medjax.load(tmp_path, tokenizer=str.split)
    np.testing.assert_array_equal(loaded.transform(planted.texts), model.transform(planted.texts))


def test_a_pickled_array_is_refused_unopened(text_model, tmp_path):
    text_model.save(tmp_path)
    path = tmp_path / archive.MODEL
    with zipfile.ZipFile(path, "a") as file, file.open("extra.npy", "w") as member:
        np.save(member, np.array([{}]), allow_pickle=True)
    with pytest.raises(ValueError, match="not a medjax model.*allow_pickle"):
        medjax.load(tmp_path)


def test_a_failed_save_leaves_the_old_model(text_model, tmp_path):
    text_model.save(tmp_path)
    with pytest.raises(ValueError, match="allow_pickle"):
        archive.write(tmp_path / archive.MODEL, {}, {"bad": np.array([object()])})
    assert [path.name for path in tmp_path.iterdir()] == [archive.MODEL]
    np.testing.assert_array_equal(medjax.load(tmp_path).coef_, text_model.coef_)


def test_someone_elses_file_is_never_replaced(text_model, tmp_path):
    np.savez(tmp_path / archive.MODEL, weights=[1, 2])
    with pytest.raises(FileExistsError, match="not a medjax model"):
        text_model.save(tmp_path)
    assert np.load(tmp_path / archive.MODEL)["weights"].tolist() == [1, 2]


def test_missing_cut_and_newer_files_are_refused_by_name(text_model, tmp_path):
    with pytest.raises(FileNotFoundError, match="holds no model.npz"):
        medjax.load(tmp_path)
    text_model.save(tmp_path)
    header, arrays = archive.read(tmp_path / archive.MODEL)
    archive.write(tmp_path / archive.MODEL, header | {"format_version": 99}, arrays)
    with pytest.raises(ValueError, match="format version 99.*upgrade"):
        medjax.load(tmp_path)
    archive.write(tmp_path / archive.MODEL, header, arrays | {"coef": arrays["coef"][:, 1:]})
    with pytest.raises(ValueError, match="damaged"):
        medjax.load(tmp_path)
    file = tmp_path / archive.MODEL
    file.write_bytes(file.read_bytes()[:-100])
    with pytest.raises(ValueError, match="damaged"):
        medjax.load(tmp_path)


def test_a_released_model_keeps_its_edits():
    folder = RELEASED / "format_5" / "edited"
    texts = json.loads((folder.parent / "expected.json").read_text(encoding="utf-8"))["texts"]
    model = medjax.load(folder)
    assert model.topic_names_ == ["baking", "wind"]
    np.testing.assert_allclose(
        model.task_scores(texts), np.load(folder / "expected.npy"), atol=1e-3
    )
