"""Label each document of a file: as CSV on stdout, or beside the file's own columns."""

import logging
from pathlib import Path
from typing import Any

import numpy as np
from absl import flags

from medjax.cli import common, data_flags, outputs
from medjax.data.dataset import Dataset
from medjax.data.documents import Counted
from medjax.data.files import writing
from medjax.estimators.base import TopicModel
from medjax.estimators.heads import Head
from medjax.estimators.topic_tables import Columns

_PREDICTED = ("label", "labels", "value")  # The file is likely to have such columns itself.
_log = logging.getLogger("medjax")


def define_flags(values: flags.FlagValues) -> None:
    common.define_model_dir(values)
    data_flags.define(values)
    outputs.define(values, "every row and column of --data, and then the predictions")
    flags.DEFINE_bool("explain", False, "Add the topics and words that make up each score.", values)
    description = "Add the largest topic, and each topic's share, for a model of labels too."
    flags.DEFINE_bool("topic_shares", False, description, values)
    common.define_min_confidence(values, "Leave the label empty below this confidence.")


def run(values: flags.FlagValues) -> None:
    outputs.check_table(values)
    model, data = common.load_with_data(values, labelled=False)
    if values.explain and not model.head.has_labels:
        raise ValueError(f"--explain needs a model of labels, and this is a {model.name}")
    columns = _predictions(values, model, model.count(data.documents))
    if values.out:
        is_csv = Path(values.out).suffix.lower() == ".csv"
        outputs.write_table(values, _beside_own(data, columns, is_csv), data)
    else:
        outputs.write_table(
            values, (outputs.row_names(data, range(len(data.labels))) | columns).items()
        )


def _predictions(values: flags.FlagValues, model: TopicModel, counted: Counted) -> Columns:
    head, shares = model.head_, model.fitted_.infer(counted)
    scores, known = head.scores(shares, counted.counts), counted.known_words
    answered, topics = np.ones(len(known), bool), {}
    if values.topic_shares or not head.has_labels:
        topics = _topics(model, shares, is_named=bool(values.out))
    if head.has_classes:
        answered = head.trust(scores, counted) >= values.min_confidence
        columns = _classes(head, scores, answered)
        if values.min_confidence:
            _log.info(f"{answered.mean():.1%} of the documents reach --min_confidence")
    elif head.has_numbers:
        columns = {"value": outputs.rounded(head.codec.decode(scores), 10)}
    else:
        columns = {name: x for name, x in topics.items() if values.out or name != "topic_name"}
    notes = np.where(known == 0, "no evidence", np.where(answered, "", "not confident"))
    columns |= {"known_words": known, "note": notes}
    if values.explain:
        terms = [(_sum(e.topic_terms()), _sum(e.word_terms())) for e in model.explain_each(counted)]
        columns["topics"], columns["words"] = zip(*terms, strict=True)
    return columns | topics


def _classes(head: Head, scores: np.ndarray, answered: np.ndarray) -> Columns:
    names, chosen = np.array(head.class_names, object), head.codec.choose(scores)
    return {
        "label" if head.codec.form == "single" else "labels": [
            "|".join(names[row]) for row in chosen & answered[:, None]
        ],
        "score": head.codec.class_scores(scores).max(axis=1).astype(float).round(4),
        "confidence": head.confidence(scores).round(3),
    }


def _topics(model: TopicModel, shares: np.ndarray, is_named: bool) -> Columns:
    """The background says nothing of a document, so it is never its `topic`."""
    names, subjects = model.topic_names_, np.arange(shares.shape[1]) != model.fitted_.background
    largest = (shares * subjects).argmax(axis=1)
    columns: Columns = {"topic": largest, "topic_name": [names[topic] for topic in largest]}
    for topic, column in enumerate(shares.T.astype(float).round(4)):
        columns[f"topic_{topic}" + f": {names[topic]}" * is_named] = column
    return columns


def _beside_own(data: Dataset, ours: Columns, as_text: bool) -> list[tuple[str, Any]]:
    """The file's columns and then ours, with its empty rows back in their places."""
    own = [
        (x.name, x.cells if as_text or x.is_typed else writing.with_numbers(x.cells))
        for x in data.columns
    ]
    if not own:
        found = outputs.row_names(data, range(len(data.labels)))
        found |= {"text": data.texts} if data.texts else {}
        found |= {"label": list(map(common.label_text, data.labels))} if data.is_labelled else {}
        own = list(found.items())
    names = [*dict(own), *(f"predicted_{x}" if x in _PREDICTED else x for x in ours)]
    columns = [*own, *zip(writing.distinct_names(names)[-len(ours) :], ours.values(), strict=True)]
    if (n_rows := data.row_numbers[-1]) == len(data.labels):
        return columns
    spread = np.full((len(columns), n_rows), None, object)
    for row, (_, cells) in zip(spread, columns, strict=True):
        row[np.subtract(data.row_numbers, 1)] = np.fromiter(writing.cells_of(cells), object)
    return [(name, row) for (name, _), row in zip(columns, spread, strict=True)]


def _sum(terms: list[tuple[str, float]]) -> str:
    return "; ".join(f"{name} {value:+.3f}" for name, value in terms)
