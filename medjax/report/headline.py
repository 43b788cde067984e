"""A model's score in words: the held-out one, and the one at the top of the report."""

from typing import Any

import numpy as np

from medjax.estimators.base import TopicModel
from medjax.metrics.classification import Comparison, micro_f1
from medjax.metrics.regression import Errors

_NOTABLE_GAIN = 0.005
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


def headline(model: TopicModel, scored: Comparison | Errors | None, seen: np.ndarray) -> list[str]:
    """One score with a baseline on the same rows, and what it means.

    It is of the report's own documents, unless the model has `seen` most and has a held-out score.
    """
    n_seen = int(seen[scored.rows].sum()) if scored else 0
    held_out = model.held_out_ if model.head.has_labels else None
    if held_out and (scored is None or 2 * n_seen > len(scored.rows)):
        name = [name for name in _BASELINES if name in held_out][-1]
        rows = f"{held_out['tested_on']:,} documents held out from training"
        figures = held_out["measure"], held_out["score"], held_out["interval"]
        lines = _score(*figures, rows, _BASELINES[name], held_out[name])
        flatters = "so the mistakes below are fewer than on new text"
    elif scored:
        measure, value = next(iter(scored.scores().items()))
        rows = f"these {len(scored.rows):,} labelled documents"
        lines = _score(measure, value, scored.interval(), rows, *_constant(scored))
        flatters = "which flatters that score"
    else:
        return []
    return lines + [
        f"{n_seen:,} of this report's documents were in the training data, {flatters}."
    ] * bool(n_seen)


def _score(
    measure: str, value: float, interval: Any, rows: str, baseline: str, theirs: float
) -> list[str]:
    if np.isnan(value):
        return ["These labels are all alike, so there is no score."]
    share = f"{round(100 * value)} in 100"
    meaning = {
        "accuracy": f"it gives the right label to about {share} such documents",
        "micro_f1": f"about {share} of the labels that it gives or should give are matched",
        "r2": f"its squared errors are {abs(value):.0%} {'smaller' if value > 0 else 'larger'} "
        "than those of always answering the mean",
    }
    title = _MEASURES[measure]
    return [
        f"{title[0].upper()}{title[1:]} is {value:.1%} (95% interval {interval[0]:.1%} to "
        f"{interval[1]:.1%}) on {rows}. On the same rows, {baseline} scores {theirs:.1%}.",
        f"That is, {meaning[measure]}.",
    ]


def _constant(scored: Comparison | Errors) -> tuple[str, float]:
    """The best answer that reads no text, and its score."""
    if isinstance(scored, Errors):
        return "their mean", 0.0
    commonest = np.zeros_like(scored.truth)
    commonest[:, scored.truth.sum(axis=0).argmax()] = True
    return "always giving the commonest label", micro_f1(scored.truth, commonest)
