"""Print a model's scores on a file."""

import json
import math
from typing import Any

from medjax.cli.common import model_labels
from medjax.data.cells import cell_text
from medjax.data.dataset import Dataset
from medjax.estimators.base import TopicModel
from medjax.metrics.classification import THRESHOLDS, Comparison
from medjax.report import tables

_CONFUSIONS = 10


def print_evaluation(
    model: TopicModel, data: Dataset, as_json: bool = False, min_confidence: float = 0
) -> None:
    counted, labels = model.count(data.documents), model_labels(model, data)
    comparison = model.compare(counted, labels) if labels else None
    scores = (comparison.scores() if comparison else {}) | model.evaluate(counted)
    details = {"interval": comparison.interval()} if comparison else {}
    if comparison and model.head.has_classes:
        details |= _class_details(comparison, min_confidence)
    if as_json:
        print(json.dumps(without_nan(scores | details)))
        return
    for place, (name, value) in enumerate(scores.items()):
        line = f"{name:<18}{value:.{1 if 'perplexity' in name else 4}f}"
        if details and place == 0:
            line += "  (95% interval {:.4f} to {:.4f})".format(*details["interval"])
        print(line)
    if "classes" in details:
        _print_class_details(details)


def _class_details(comparison: Comparison, min_confidence: float) -> dict[str, Any]:
    def name(column: int | None) -> str | None:
        return None if column is None else cell_text(comparison.classes[column])

    coverage = comparison.coverage(sorted({*THRESHOLDS, min_confidence}))
    return {
        "coverage": [row._asdict() for row in coverage],
        "classes": [
            row._asdict() | {"label": cell_text(row.label)} for row in comparison.by_class()
        ],
        "confusions": [
            {"true": name(true), "predicted": name(given), "documents": len(rows)}
            for (true, given), rows in list(comparison.mistakes().items())[:_CONFUSIONS]
        ],
    }


def _print_class_details(details: dict[str, Any]) -> None:
    coverage = [["min_confidence", "answered", "right"]]
    for row in details["coverage"]:
        right = f"{row['accuracy']:.1%}" if row["coverage"] else "-"
        coverage.append([f"{row['min_confidence']:g}", f"{row['coverage']:.1%}", right])
    classes = [["documents", "precision", "recall", "f1", "class"]]
    for row in details["classes"]:
        scores = (f"{row[name]:.3f}" for name in ("precision", "recall", "f1"))
        classes.append([f"{row['documents']:,}", *scores, row["label"]])
    print("", tables.aligned(coverage, ">"), "", tables.aligned(classes, ">>>><"), sep="\n")
    confusions = [["documents", "commonest confusions"]]
    for row in details["confusions"]:
        true, predicted = (row[side] or "(no label)" for side in ("true", "predicted"))
        confusions.append([f"{row['documents']:,}", f"{true} taken for {predicted}"])
    if details["confusions"]:
        print("", tables.aligned(confusions, "><"), sep="\n")


def without_nan(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: without_nan(item) for name, item in value.items()}
    if isinstance(value, list):
        return list(map(without_nan, value))
    return None if isinstance(value, float) and math.isnan(value) else value
