"""Label each document of a file, as CSV on stdout."""

import io
import logging
import sys
from collections.abc import Iterable

import numpy as np
from absl import flags

from medjax.cli import common, data_flags, spreadsheet
from medjax.data.documents import Counted
from medjax.estimators.base import TopicModel
from medjax.estimators.heads import Head

type Columns = dict[str, Iterable[object]]
_log = logging.getLogger("medjax")


def define_flags(values: flags.FlagValues) -> None:
    common.define_model_dir(values)
    data_flags.define(values)
    flags.DEFINE_bool("explain", False, "Add the topics and words that make up each score.", values)
    common.define_min_confidence(values, "Leave the label empty below this confidence.")


def run(values: flags.FlagValues) -> None:
    model, data = common.load_with_data(values, labelled=False)
    if values.explain and not model.head.has_labels:
        raise ValueError(f"--explain needs a model of labels, and this is a {model.name}")
    counted = model.count(data.documents)
    known, answered = counted.known_words, np.ones(len(data.labels), bool)
    columns: Columns = {"id" if data.ids else "row": data.ids or data.row_numbers}
    if model.head.has_classes:
        scores = model.task_scores(counted)
        answered = model.head_.trust(scores, counted) >= values.min_confidence
        columns |= _classes(model.head_, scores, answered)
        if values.min_confidence:
            _log.info(f"{answered.mean():.1%} of the documents reach --min_confidence")
    elif model.head.has_numbers:
        columns["value"] = map("{:.10g}".format, model.predict(counted))
    else:
        columns |= _topics(model, counted)
    notes = np.where(known == 0, "no evidence", np.where(answered, "", "not confident"))
    columns |= {"known_words": known, "note": notes}
    if values.explain:
        terms = [(_sum(e.topic_terms()), _sum(e.word_terms())) for e in model.explain_each(counted)]
        columns["topics"], columns["words"] = zip(*terms, strict=True)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(newline="")  # The csv module ends its own lines.
    spreadsheet.write(sys.stdout, columns)


def _classes(head: Head, scores: np.ndarray, answered: np.ndarray) -> Columns:
    names, chosen = np.array(head.class_names, object), head.codec.choose(scores)
    return {
        "label" if head.codec.form == "single" else "labels": [
            "|".join(names[row]) for row in chosen & answered[:, None]
        ],
        "score": map("{:.4f}".format, head.codec.class_scores(scores).max(axis=1)),
        "confidence": map("{:.3f}".format, head.confidence(scores)),
    }


def _topics(model: TopicModel, counted: Counted) -> Columns:
    proportions = model.fitted_.infer(counted)
    shares = {f"topic_{k}": map("{:.4f}".format, row) for k, row in enumerate(proportions.T)}
    return {"topic": proportions.argmax(axis=1), **shares}


def _sum(terms: list[tuple[str, float]]) -> str:
    return "; ".join(f"{name} {value:+.3f}" for name, value in terms)
