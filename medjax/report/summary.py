"""What there is to read in a model and a set of documents, as plain data."""

from collections.abc import Collection
from typing import Any

import numpy as np

from medjax.analysis.classes import best, class_topics, favourites
from medjax.analysis.doubts import weigh_doubts
from medjax.analysis.regression import Shares
from medjax.analysis.shares import by_group
from medjax.analysis.variables import read_variables
from medjax.data.cells import cell_text
from medjax.data.copies import find_copies
from medjax.data.dataset import Dataset
from medjax.estimators import topic_tables
from medjax.estimators.base import TopicModel
from medjax.metrics.classification import Comparison
from medjax.metrics.regression import Errors
from medjax.metrics.topics import plane, spaced
from medjax.report import documents, headline
from medjax.report.documents import Reading

type Item = dict[str, Any]

_RELATED, _TYPICAL, _WORDS = 3, 3, 15
_DOUBTFUL, _MISTAKES, _GROUPS = 100, 3000, 40
_MAPPED_TOPICS = 500


def summarise(
    model: TopicModel, data: Dataset, title: str, categories: Collection[str] = ()
) -> Item:
    """Everything on the page. Documents are named by their rows, from 0.

    Topics are shown by each of `data.covariates`; `categories` is as for `medjax.effects`.
    """
    reading, scored = Reading.of(model, data), None
    if model.head.has_labels and data.is_labelled:
        scored = model.head_.codec.compare(data.labels, reading.scores)
    comparison = scored if isinstance(scored, Comparison) else None
    seen = model.trained_on(reading.counted)
    copies = find_copies(reading.counted.counts, model.vocabulary_.words)
    summary: Item = {
        "title": title,
        "score": headline.headline(model, scored, seen),
        "notes": _notes(model, len(seen)),
        "multi_label": bool(comparison and comparison.multi_label),
        "is_training_data": bool(seen.mean() > 0.5),
        "topics": _topics(reading, copies),
        "classes": _classes(reading, comparison, copies) if model.head.has_labels else [],
        "by": _by(reading, categories) if data.covariates else [],
        "mistakes": _mistakes(scored) if scored else [],
        "doubtful": _doubtful(reading, comparison) if comparison else [],
        "history": model.history_,
        "n_docs": len(seen),
        "has_numbers": model.head.has_numbers,
    }
    reasons = [(row, x["true"], x["given"]) for x in summary["mistakes"] for row in x["docs"]]
    shown = {
        row
        for part in ("topics", "classes", "mistakes")
        for x in summary[part]
        for row in x["docs"]
    }
    return summary | {"docs": documents.describe(reading, shown | {*summary["doubtful"]}, reasons)}


def _notes(model: TopicModel, n_docs: int) -> list[str]:
    classes = f"{len(model.classes_):,} classes, " if model.head.has_classes else ""
    notes = [f"{n_docs:,} documents, {classes}{model.settings_.n_topics:,} topics."]
    own = model.fitted_.summary(10)
    if own.size:
        notes[0] += f" Training found {own.size}."
    if (topic := model.fitted_.background) is not None:
        notes[0] += f" Topic {topic} is the background: common words that every class uses alike."
    return [*notes, *own.notes]


def _topics(reading: Reading, copies: np.ndarray) -> list[Item]:
    model, fitted = reading.model, reading.model.fitted_
    sizes, favoured, nearest = fitted.sizes, favourites(model), topic_tables.nearest(fitted)
    related = np.zeros((len(sizes), 1))
    if (correlations := fitted.summary(1).correlations) is not None:
        related = correlations - 2 * np.eye(len(sizes))
    mapped = best(sizes.astype(float), _MAPPED_TOPICS)
    points = spaced(plane(fitted.topic_word()[mapped]))
    places = dict(zip(mapped, points.round(4).tolist(), strict=True))
    typical = topic_tables.typical_rows(fitted, reading.counted, reading.shares, _TYPICAL, copies)
    return [
        {
            "name": fitted.names[topic],
            "words": words,
            "share": float(sizes[topic] / sizes.sum()),
            "favours": favoured[topic],
            "related": [(k, float(related[topic, k])) for k in best(related[topic], _RELATED)],
            "nearest": int(nearest[topic]),
            "place": places.get(topic),
            "docs": typical[topic].tolist(),
        }
        for topic, words in enumerate(model.top_words(_WORDS))
    ]


def _classes(reading: Reading, comparison: Comparison | None, copies: np.ndarray) -> list[Item]:
    """The model's classes, then any in the data that it never saw."""
    model, classes = reading.model, list[Item]()
    sides = {"for": class_topics(model, 6), "against": class_topics(model, 4, against=True)}
    typicality = model.head_.class_scores(reading.scores) * reading.substance[:, None]
    is_first = copies == np.arange(len(copies))
    pairs = zip(model.head_.class_names, model.class_weights_, strict=True)
    for column, (name, weights) in enumerate(pairs):
        rows = (
            comparison.rows[comparison.truth[:, column]] if comparison else np.arange(len(copies))
        )
        rows = rows[is_first[rows]]
        topics = {side: [(k, float(weights[k])) for k in x[column]] for side, x in sides.items()}
        typical = rows[best(typicality[rows, column], _TYPICAL)].tolist()
        classes.append({"name": name, "docs": typical, **topics})
    for column, score in enumerate(comparison.by_class() if comparison else []):
        if column == len(classes):
            classes.append({"name": cell_text(score.label), "docs": [], "for": [], "against": []})
        classes[column] |= {"size": score.documents, "recall": score.recall, "f1": score.f1}
    return classes


def _by(reading: Reading, categories: Collection[str]) -> list[Item]:
    """The topics' shares in each period, or in each of the largest groups."""
    shares, found = Shares.of(reading.model.fitted_, reading.counted, reading.shares), []
    for variable in read_variables(reading.data.covariates, len(reading.shares), categories):
        rows = np.flatnonzero((variable.groups >= 0) & (reading.counted.known_words > 0))
        if not rows.size:
            raise ValueError(f"no document has both known words and a {variable.name!r}")
        groups, sizes, estimates = by_group(shares, variable, rows)
        kept = np.sort(best(sizes, _GROUPS))
        found.append(
            {
                "name": variable.name,
                "is_ordered": variable.kind != "categories",
                "n_groups": len(groups),
                "labels": [variable.labels[group] for group in groups[kept]],
                "positions": variable.positions[groups[kept]].astype(float).tolist(),
                "sizes": sizes[kept].tolist(),
                "shares": np.stack(estimates[:3], -1)[:, kept].round(4).tolist(),
            }
        )
    return found


def _mistakes(scored: Comparison | Errors) -> list[Item]:
    """Each confusion, with an even sample of its documents; or a regression's largest errors.

    A regression's two classes are lower and higher.
    """
    if isinstance(scored, Errors):
        errors = scored.predicted - scored.truth
        return [
            {"true": 1 - given, "given": given, "count": int((side > 0).sum())}
            | {"docs": scored.rows[best(side, _DOUBTFUL)].tolist()}
            for given, side in enumerate((-errors, errors))
        ]
    cells = scored.mistakes()
    sizes = np.array(list(map(len, cells.values())), int)
    # The largest confusions give up documents first, so that the rare ones stay whole.
    most = next(
        (n for n in range(sizes.max(initial=1), 1, -1) if sizes.clip(0, n).sum() <= _MISTAKES), 1
    )
    return [
        {"true": true, "given": given, "count": len(rows)}
        | {"docs": _evenly(rows, most * (place < _MISTAKES))}
        for place, ((true, given), rows) in enumerate(cells.items())
    ]


def _evenly(rows: list[int], most: int) -> list[int]:
    n = min(most, len(rows))
    return [rows[place * len(rows) // n] for place in range(n)]


def _doubtful(reading: Reading, comparison: Comparison) -> list[int]:
    """The mistakes that the model is surest of, where the label may be what is wrong."""
    surprises = weigh_doubts(reading.model.head_, comparison, reading.scores)[0]
    is_wrong = (comparison.truth != comparison.predicted).any(axis=1)
    places = np.flatnonzero(is_wrong & (reading.substance[comparison.rows] > 0))
    return comparison.rows[places[np.argsort(-surprises[places], kind="stable")]][
        :_DOUBTFUL
    ].tolist()
