"""Give every score of a saved model's topics: coherence, sparsity, purity and more."""

import json
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from absl import flags

from medjax.cli import common, data_flags
from medjax.cli.arguments import define_path
from medjax.cli.evaluation import without_nan
from medjax.data.documents import Vocabulary
from medjax.data.files.vectors import read_vectors
from medjax.estimators.assessment import assess, topic_scores
from medjax.metrics.coherence import MAX_WORDS
from medjax.report import tables


def define_flags(values: flags.FlagValues) -> None:
    common.define_model_dir(values)
    data_flags.define(values)
    define_path(values, "reference", "A file to count coherence in, if not --data.", several=True)
    define_path(values, "train", "A labelled file, for an SVM on the proportions.", several=True)
    define_options(values)
    flags.DEFINE_bool("by_topic", False, "Score each topic alone.", values)
    flags.DEFINE_bool("json", False, "Print one JSON object.", values)


def define_options(values: flags.FlagValues) -> None:
    description = "The tokens of a window for NPMI; 0 is a document. By default 10 for text."
    flags.DEFINE_integer("window", None, description, 0, None, values)
    flags.DEFINE_integer("n_words", 10, "A topic's words for coherence.", 2, MAX_WORDS, values)
    define_path(values, "vectors", "A GloVe, word2vec or .npz file, for WESim.")


def assessment_options(
    values: flags.FlagValues, vocabulary: Callable[[], Vocabulary]
) -> dict[str, Any]:
    vectors = (
        read_vectors(values.vectors, set(vocabulary().words or ())) if values.vectors else None
    )
    return {"window": values.window, "n_words": values.n_words, "vectors": vectors}


def run(values: flags.FlagValues) -> None:
    model, data = common.load_with_data(values)
    options = assessment_options(values, lambda: model.vocabulary_)
    read = partial(data_flags.read, options=data_flags.options(values), trained=model.layout_)
    if values.reference:
        options["reference"] = read(values.reference).documents
    if values.by_topic:
        _print_by_topic(topic_scores(model, **{"reference": data.documents} | options), values.json)
        return
    if values.train:
        options["train"] = read(values.train, need_labels=True)[:2]
    labels = data.labels if data.is_labelled and not model.head.has_numbers else None
    scores = assess(model, data.documents, labels, **options)
    lines = (f"{name:<20}{value:.4f}" for name, value in scores.items())
    print(json.dumps(without_nan(scores)) if values.json else "\n".join(lines))


def _print_by_topic(columns: dict[str, Any], as_json: bool) -> None:
    columns["name"] = columns.pop("name")
    rows = list(zip(*(np.asarray(column).tolist() for column in columns.values()), strict=True))
    if as_json:
        print(
            json.dumps({"topics": [without_nan(dict(zip(columns, x, strict=True))) for x in rows]})
        )
        return
    cells = [[f"{x:.3f}" if isinstance(x, float) else x for x in row] for row in rows]
    print(tables.aligned([list(columns), *cells], ">" * (len(columns) - 1) + "<"))
