"""Covariates and token sequences, from the user to a model of one's own."""

import gzip
import json
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline

import medjax
from experiments import ablation
from experiments.studies.records import read_study
from experiments.support import command
from medjax.estimators import MODELS

PLUGIN = """
from typing import Any, NamedTuple
import jax.numpy as jnp
import medjax


class Sorting(NamedTuple):
    '''A document may use only topic 0 or only topic 1, as its last feature says.'''

    covariates: Any

    def doc_term(self, state, view, docs, counts):
        return 1.0 * ((self.covariates[docs, -1:] > 0) == jnp.arange(2))

    def update(self, key, state, view):
        return state, {"second": view.counts.topic_totals[1]}


class SortingLDA(medjax.RegularizedLDA):
    name = "sorting"
    inputs = (medjax.Covariates,)

    def regularizer(self, data):
        return Sorting(data.covariates)
"""


@pytest.fixture
def table(planted, tmp_path):
    """The tokens of Bo's documents are what the plugin must put in topic 1."""
    (tmp_path / "sorting.py").write_text(PLUGIN)
    letters = str.maketrans("0123456789", "abcdefghij")
    by = np.random.default_rng(0).choice(["Ann", "Bo"], 150)
    texts = [text.translate(letters) for text in planted.texts]
    with mock.patch.dict(MODELS):
        yield pd.DataFrame({"text": texts, "label": planted.labels, "by": by})


def tokens_of_bo(table):
    return table[table.by == "Bo"].text.str.split().str.len().sum()


@pytest.mark.parametrize("n_devices", [1, pytest.param(4, marks=pytest.mark.slow)])
def test_a_regulariser_gets_each_documents_own_covariates(table, tmp_path, n_devices):
    exec(PLUGIN, names := {})
    model = names["SortingLDA"](n_topics=2, n_iter=2, n_devices=n_devices)
    checkpoint = medjax.Checkpoint(tmp_path, resume=True)
    model.fit(table.text, None, checkpoint, table[["by"]])
    assert model.history_[-1]["second"] == tokens_of_bo(table)
    with pytest.raises(ValueError, match="made with covariates"):
        model.fit(table.text, None, checkpoint, table[["by"]][::-1])
    with pytest.raises(ValueError, match="from its words; drop covariates"):
        model.transform(table.text, table[["by"]])


@pytest.mark.slow
def test_so_it_does_from_the_commands_and_the_experiments(table, run):
    table.to_csv("data.csv", index=False)
    flags = ["--plugin=sorting.py", "--n_topics=2", "--n_iter=2", "--covariate_columns=by"]
    status, _, err = run("train", *flags, "--model=sorting", "--data=data.csv", "--out=m")
    assert status == 0, err
    assert medjax.load("m").history_[-1]["second"] == tokens_of_bo(table)
    status, out, err = run("compare", *flags, "--models=sorting,lda", "--data=data.csv")
    assert (status, len(out.splitlines())) == (0, 3), err
    lines = "\n".join(map(json.dumps, table.to_dict("records")))
    for part in ("train", "test"):
        Path(f"{part}.jsonl.gz").write_bytes(gzip.compress(lines.encode()))
    command.main(ablation.define_flags, ablation.run, [*flags, "--model=sorting", "--data=."])
    (arm,) = read_study(Path("results", "ablation.json")).arms
    assert arm.final("second") == tokens_of_bo(table)


def test_a_model_that_would_ignore_covariates_refuses_them(planted):
    with pytest.raises(ValueError, match="lda does not read covariates"):
        medjax.LDA().fit(planted.texts, covariates=planted.labels)


class BySentence(medjax.BTM):
    inputs = (medjax.Sentences,)


def as_lists(sequences, vocabulary):
    words = list(map(vocabulary.name, sequences.tokens))
    parts = (
        zip(ends, ends[1:], strict=False) for ends in (sequences.ends, sequences.sentence_ends)
    )
    return [[" ".join(words[start:stop]) for start, stop in part] for part in parts]


def test_sequences_keep_the_known_words_in_order_with_their_sentences():
    texts = [
        'Sun, <a title="x. y">the moon</a>! Zebra. Rain sun',
        "",
        "月亮。太阳",
        "Moon\n\nsun 3.5 rain",
    ]
    model = BySentence(n_topics=2, n_iter=1).fit(["moon rain sun 月亮 太阳"])
    with pytest.warns(UserWarning, match="no usable words"):
        found, vocabulary = model.count(iter(texts)).sequences, model.vocabulary_
    assert as_lists(found, vocabulary) == [
        ["sun moon rain sun", "", "月亮 太阳", "moon sun rain"],
        ["sun moon", "rain sun", "月亮", "太阳", "moon", "sun rain"],
    ]
    assert as_lists(found.subset(np.array([3, 1, 0])), vocabulary) == [
        ["moon sun rain", "", "sun moon rain sun"],
        ["moon", "sun rain", "sun moon", "rain sun"],
    ]
    assert as_lists(model.count([["sun", "x", "moon"]]).sequences, vocabulary) == [["sun moon"]] * 2
    assert model.count(np.ones((1, 5), int)).sequences is None


@pytest.mark.parametrize("kind", [medjax.BTM, BySentence])
def test_sequences_hold_the_tokens_that_were_counted(kind):
    data = kind(min_df=3).prepare(iter(medjax.demo_corpus()[0]))
    tokens, ends, _ = data.extras["sequences"].sequences
    np.testing.assert_array_equal(np.diff(ends), data.counts.sum(axis=1))
    np.testing.assert_array_equal(np.bincount(tokens), data.counts.sum(axis=0))


def test_scikit_learn_routes_covariates_through_a_pipeline(table):
    exec(PLUGIN, names := {})
    with sklearn.config_context(enable_metadata_routing=True):
        model = names["SortingLDA"](n_topics=2, n_iter=2).set_fit_request(covariates=True)
        make_pipeline(CountVectorizer(), model).fit(table.text, covariates=table[["by"]])
    assert model.history_[-1]["second"] == tokens_of_bo(table)
