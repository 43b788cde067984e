"""The documents that a report quotes, with the model's verdicts and its mistakes' reasons."""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np

from medjax.analysis.classes import best
from medjax.data.cells import cell_text
from medjax.data.dataset import Dataset
from medjax.data.documents import Counted
from medjax.data.text.tokenizer import PIECE
from medjax.estimators.base import TopicModel
from medjax.estimators.explanation import explain_along
from medjax.estimators.heads import Head

# A row, the class that it lacks and the one that it was given; None stands for no label.
type Mistake = tuple[int, int | None, int | None]

MOST_DOCS, MOST_CHARACTERS, LONGEST_TEXT = 20_000, 25_000_000, 50_000
_TOPICS, _WORDS = 3, 8


class Reading(NamedTuple):
    """What a model makes of some documents."""

    model: TopicModel
    data: Dataset
    counted: Counted
    shares: np.ndarray  # [documents, topics]
    scores: np.ndarray  # [documents, tasks]
    substance: np.ndarray  # from 0 to 1: whether a document has enough words to be typical

    @classmethod
    def of(cls, model: TopicModel, data: Dataset) -> Reading:
        counted = model.count(data.documents)
        shares, known = model.fitted_.infer(counted), counted.known_words
        scores = model.head_.scores(shares, counted.counts)
        return cls(model, data, counted, shares, scores, known / (known + 10))

    def text(self, row: int) -> str:
        if self.data.texts:
            return self.data.texts[row]
        counts = self.counted.counts
        columns = counts.indices[counts.indptr[row] : counts.indptr[row + 1]]
        return " ".join(map(self.model.vocabulary_.name, columns.tolist()))


def describe(reading: Reading, shown: set[int], mistakes: list[Mistake]) -> dict[int, Any]:
    """The documents that are `shown`, and a sample of the others to search, by row."""
    data, texts, reasons = reading.data, _sample(reading, shown), _reasons(reading, mistakes)
    rows, found = sorted(texts), {}
    subjects = np.arange(reading.shares.shape[1]) != reading.model.fitted_.background
    for row, verdict in zip(
        rows, _verdicts(reading.model.head_, reading.scores[rows]), strict=True
    ):
        label, shares = data.labels[row], reading.shares[row]
        given = label if isinstance(label, list) else [] if label is None else [label]
        topics = best(shares * subjects, _TOPICS) if reading.substance[row] else []
        found[row] = verdict | {
            "name": data.ids[row] if data.ids else f"row {data.row_numbers[row]}",
            "text": texts[row][:LONGEST_TEXT],
            "cut": max(len(texts[row]) - LONGEST_TEXT, 0),
            "labels": list(map(cell_text, given)),
            "evidence": bool(reading.substance[row]),
            "topics": [
                (k, round(float(shares[k]), 2))
                for k in topics
                if shares[k] >= shares[topics[0]] / 5
            ],
            "reasons": reasons.get(row, []),
        }
    return found


def _sample(reading: Reading, shown: set[int]) -> dict[int, str]:
    """At random, with each label in proportion, and one document of each before any second."""
    by_label = defaultdict(list)
    for row in np.random.default_rng(0).permutation(len(reading.shares)).tolist():
        label = None if reading.model.head.has_numbers else reading.data.labels[row]
        by_label[str(label)].append(row)
    turns = {row: i / len(rows) for rows in by_label.values() for i, row in enumerate(rows)}
    texts = {row: reading.text(row) for row in shown}
    size = sum(min(len(text), LONGEST_TEXT) for text in texts.values())
    for row in sorted(turns.keys() - shown, key=turns.__getitem__):
        size += min(len(text := reading.text(row)), LONGEST_TEXT)
        if len(texts) >= MOST_DOCS or size > MOST_CHARACTERS:
            break
        texts[row] = text
    return texts


def _reasons(reading: Reading, mistakes: list[Mistake]) -> dict[int, list[dict[str, Any]]]:
    """The topics and words that gave the wrong class its lead, and the words that opposed it."""
    head, found = reading.model.head_, defaultdict(list)
    by_class = head.class_scores(np.eye(len(head.coef), dtype=np.float32)).T

    def side(column: int | None) -> np.ndarray:
        is_known = column is not None and column < len(by_class)
        return by_class[column] if is_known else np.zeros(len(head.coef), np.float32)

    if not (rows := [row for row, _, _ in mistakes]):
        return {}
    questions = ((None, side(given) - side(true)) for _, true, given in mistakes)
    counted = Counted(reading.counted.counts[rows], {})
    each = explain_along(reading.model.fitted_, head, counted, reading.shares[rows], questions)
    for (row, true, given), explanation in zip(mistakes, each, strict=True):
        pushes = explanation.proportions * explanation.weights * bool(explanation.words)
        topics = [k for k in best(pushes, _TOPICS) if pushes[k] >= pushes.max() / 10]
        # A character of Chinese is counted within marks, which the text lacks.
        words = [(word.strip(f"{PIECE}›"), value) for word, value in explanation.words]
        found[row].append(
            {
                "true": true,
                "given": given,
                "topics": [(k, round(float(pushes[k]), 2)) for k in topics],
                "toward": [word for word, value in words if value > 0][:_WORDS],
                "away": [word for word, value in words if value < 0][: _WORDS // 2],
            }
        )
    return found


def _verdicts(head: Head, scores: np.ndarray) -> list[dict[str, Any]]:
    if not head.has_labels:
        return [{}] * len(scores)
    if head.has_numbers:
        return [{"value": f"{value:.4g}"} for value in head.codec.decode(scores)]
    pairs = zip(head.codec.choose(scores), head.confidence(scores).tolist(), strict=True)
    return [
        {"predicted": np.flatnonzero(chosen).tolist(), "confidence": round(confidence, 3)}
        for chosen, confidence in pairs
    ]
