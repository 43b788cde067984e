"""What there is to read in a model and a set of documents, as plain data."""

from typing import Any

import numpy as np

from medjax.analysis.classes import best, class_topics, favourites
from medjax.data.cells import cell_text
from medjax.data.dataset import Dataset
from medjax.data.documents import Counted
from medjax.estimators.base import TopicModel
from medjax.estimators.heads import Head
from medjax.metrics.classification import Comparison

_EXCERPT = 600  # characters
_SEARCHABLE_DOCS = 5000
_RELATED = 3
_NOTABLE_GAIN = 0.005
_TYPICAL, _DOUBTFUL, _MISTAKES_A_CELL, _CELLS = 3, 100, 25, 1000
_MEASURES = {"accuracy": "accuracy", "micro_f1": "micro-F1", "r2": "R²"}
_BASELINES = {
    "majority": "majority",
    "tfidf_svm": "TF-IDF + linear SVM",
    "mean": "the mean",
    "tfidf_ridge": "TF-IDF + ridge",
}


def describe_held_out(score: dict[str, Any] | None) -> str:
    if score is None:
        return "There are too few labelled documents to hold any out, so there is no score."
    low, high = score["interval"]
    baselines = [
        f"{title} {score[name]:.1%}" for name, title in _BASELINES.items() if name in score
    ]
    gain = score.get("word_terms", 0) - score["score"]
    # Two scores of the same rows differ by chance far less than either does from the truth.
    is_worth_it = gain >= max(_NOTABLE_GAIN, (high - low) / 4)
    hint = f"\nWith --word_terms, which weighs single words too: {gain + score['score']:.1%}."
    return (
        f"Held-out {_MEASURES[score['measure']]}: {score['score']:.1%} (95% interval {low:.1%} to "
        f"{high:.1%}) on {score['tested_on']:,} documents, "
        f"trained on {score['trained_on']:,} others.\n"
        f"On the same rows: {', '.join(baselines)}.{hint * is_worth_it}"
    )


def summarise(model: TopicModel, data: Dataset, title: str) -> dict[str, Any]:
    """Everything on the page. Documents are named by their rows, from 0."""
    counted = model.count(data.documents)
    proportions = model.fitted_.infer(counted)
    # A typical document has enough words to show it, and not just one that fits.
    substance = counted.known_words / (counted.known_words + 10)
    scored, classes = None, []
    scores = model.head_.scores(proportions, counted.counts)
    if model.head.has_labels and data.is_labelled:
        scored = model.head_.codec.compare(data.labels, scores)
    comparison = scored if model.head.has_classes else None
    if model.head.has_labels:
        class_scores = model.head_.class_scores(scores)
        classes = _classes(model, class_scores * substance[:, None], comparison)

    summary: dict[str, Any] = {
        "title": title,
        "notes": _notes(model, counted, scored),
        "multi_label": model.head.has_classes and model.head_.codec.form != "single",
        "topics": _topics(model, proportions, substance),
        "classes": classes,
        "mistakes": [],
        "doubtful": [],
        "history": model.history_,
        "n_docs": len(proportions),
    }
    if comparison:
        cells = list(comparison.mistakes().items())
        summary["mistakes"] = [
            {"true": true, "given": given, "count": len(rows)}
            | {"docs": rows[: _MISTAKES_A_CELL if place < _CELLS else 0]}
            for place, ((true, given), rows) in enumerate(cells)
        ]
        summary["doubtful"] = _doubtful(comparison, class_scores, substance)
    rows = {*range(min(len(proportions), _SEARCHABLE_DOCS)), *summary["doubtful"]}
    rows.update(
        *(item["docs"] for part in ("topics", "classes", "mistakes") for item in summary[part])
    )
    return summary | {"docs": _documents(model, data, counted, proportions, scores, sorted(rows))}


def _notes(model: TopicModel, counted: Counted, comparison: Any) -> list[str]:
    n_docs, n_topics = counted.counts.shape[0], model.settings_.n_topics
    classes = f"{len(model.classes_):,} classes, " if model.head.has_classes else ""
    notes = [f"{n_docs:,} documents, {classes}{n_topics:,} topics."]
    own = model.fitted_.summary(10)
    if own.size:
        notes[0] += f" Training found {own.size}."
    if comparison:
        measure, value = next(iter(comparison.scores().items()))
        low, high = comparison.interval()
        notes[0] += f" On these, {_MEASURES[measure]} is {value:.1%} ({low:.1%} to {high:.1%})."
        if seen := model.trained_on(counted)[comparison.rows].sum():
            notes.append(f"{seen:,} of them were in the training data, which flatters that score.")
    if last := model.fitted_.background:
        notes.append(f"Topic {last} is the background: common words that every class uses alike.")
    if model.head.has_labels and model.held_out_:
        notes.append(describe_held_out(model.held_out_))
    return [*notes, *own.notes]


def _topics(
    model: TopicModel, proportions: np.ndarray, substance: np.ndarray
) -> list[dict[str, Any]]:
    sizes, favoured = model.fitted_.sizes, favourites(model)
    related = np.zeros((len(sizes), 1))
    if (correlations := model.fitted_.summary(1).correlations) is not None:
        related = correlations - 2 * np.eye(len(sizes))
    return [
        {
            "words": words,
            "share": float(sizes[topic] / sizes.sum()),
            "favours": favoured[topic],
            "related": [(k, float(related[topic, k])) for k in best(related[topic], _RELATED)],
            "docs": best(proportions[:, topic] * substance, _TYPICAL) if words else [],
        }
        for topic, words in enumerate(model.top_words(15))
    ]


def _classes(
    model: TopicModel, typicality: np.ndarray, comparison: Comparison | None
) -> list[dict[str, Any]]:
    """The model's classes, then any in the data that it never saw."""
    sides = {"for": class_topics(model, 6), "against": class_topics(model, 4, against=True)}
    classes: list[dict[str, Any]] = []
    for column, (name, weights) in enumerate(
        zip(model.head_.class_names, model.class_weights_, strict=True)
    ):
        rows = np.arange(len(typicality))
        if comparison:
            rows = comparison.rows[comparison.truth[:, column]]
        topics = {
            side: [(k, float(weights[k])) for k in each[column]] for side, each in sides.items()
        }
        typical = rows[best(typicality[rows, column], _TYPICAL)].tolist() if rows.size else []
        classes.append({"name": name, "docs": typical, **topics})
    for column, score in enumerate(comparison.by_class() if comparison else []):
        if column == len(classes):
            classes.append({"name": cell_text(score.label), "docs": [], "for": [], "against": []})
        classes[column] |= {"size": score.documents, "recall": score.recall, "f1": score.f1}
    return classes


def _doubtful(comparison: Comparison, class_scores: np.ndarray, substance: np.ndarray) -> list[int]:
    """The mistakes that the model is surest of, where the label may be what is wrong."""
    scores = class_scores[comparison.rows]
    truth, predicted = (side[:, : scores.shape[1]] for side in comparison[:2])
    surprise = (scores * (predicted & ~truth) - scores * (truth & ~predicted)).sum(axis=1)
    return comparison.rows[best(surprise * substance[comparison.rows], _DOUBTFUL)].tolist()


def _documents(
    model: TopicModel,
    data: Dataset,
    counted: Counted,
    proportions: np.ndarray,
    scores: np.ndarray,
    rows: list[int],
) -> dict[int, dict[str, Any]]:
    verdicts = _verdicts(model.head_, scores[rows])
    counts, known, documents = counted.counts, counted.known_words, {}
    for place, row in enumerate(rows):
        if data.texts:
            text = data.texts[row]
        else:
            columns = counts.indices[counts.indptr[row] : counts.indptr[row + 1]]
            text = " ".join(map(model.vocabulary_.name, columns[:_EXCERPT]))
        label = data.labels[row]
        given = label if isinstance(label, list) else [] if label is None else [label]
        documents[row] = {
            "name": data.ids[row] if data.ids else f"row {data.row_numbers[row]}",
            "text": " ".join(text[:_EXCERPT].split()) + ("…" if len(text) > _EXCERPT else ""),
            "labels": list(map(cell_text, given)),
            "evidence": bool(known[row]),
            **verdicts[place],
            "topics": best(proportions[row] - 0.1, 3) if known[row] else [],
        }
    return documents


def _verdicts(head: Head, scores: np.ndarray) -> list[dict[str, Any]]:
    if not head.has_labels:
        return [{}] * len(scores)
    if head.has_numbers:
        return [{"value": f"{value:.4g}"} for value in head.codec.decode(scores)]
    return [
        {"predicted": np.flatnonzero(chosen).tolist(), "confidence": round(float(confidence), 3)}
        for chosen, confidence in zip(
            head.codec.choose(scores), head.confidence(scores), strict=True
        )
    ]
