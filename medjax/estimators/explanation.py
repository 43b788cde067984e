"""A prediction taken apart into its topics, and into its words."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from medjax.data.documents import Counted
from medjax.estimators.fitted import Fitted, each_document
from medjax.estimators.heads import Head

_SHOWN = 5


class Contribution(NamedTuple):
    topic: int
    proportion: float  # of the document
    weight: float  # of the topic, for the label
    words: list[str]  # the topic's most distinctive
    name: str

    @property
    def value(self) -> float:
        return self.proportion * self.weight

    def title(self, n_words: int) -> str:
        """Its number and words, with its name unless that is only some of them."""
        is_automatic = set(self.name.split(", ")) <= set(self.words)
        name = "" if is_automatic else f", {self.name}"
        return f"topic {self.topic}{name} ({' '.join(self.words[:n_words])})"


@dataclass(frozen=True, eq=False)
class Explanation:
    """Why a document scores as it does for one label.

    Attributes:
        words: what each known word adds, through its topics and any term of its own, the largest
            in size first. They add up to the score, unless there are none: that document has no
            evidence.
        from_word_terms: the part of the score that bypasses the topics; None without `word_terms`.
    """

    label: Any
    words: list[tuple[str, float]]
    unseen_words: list[str]
    proportions: np.ndarray = field(repr=False)
    weights: np.ndarray = field(repr=False)
    topic_words: list[list[str]] = field(repr=False)
    topic_names: list[str] = field(repr=False)
    from_word_terms: float | None = None

    @property
    def from_topics(self) -> float:
        return float(self.proportions @ self.weights)

    @property
    def score(self) -> float:
        return self.from_topics + (self.from_word_terms or 0)

    @property
    def contributions(self) -> list[Contribution]:
        """Every topic, the largest in size first. Their values add up to `from_topics`."""
        return self.largest(len(self.weights))

    def largest(self, n: int) -> list[Contribution]:
        order = np.argsort(-np.abs(self.proportions * self.weights), kind="stable")[:n].tolist()
        return [
            Contribution(
                k,
                float(self.proportions[k]),
                float(self.weights[k]),
                self.topic_words[k],
                self.topic_names[k],
            )
            for k in order
        ]

    def topic_terms(self, n: int = _SHOWN, n_words: int = 3) -> list[tuple[str, float]]:
        """The `n` largest topics, the rest together, and any word terms: the whole score."""
        terms = [(part.title(n_words), part.value) for part in self.largest(n)]
        terms = _with_rest(terms, len(self.weights), "topics", self.from_topics)
        own = [] if self.from_word_terms is None else [("word terms", self.from_word_terms)]
        return terms + own

    def word_terms(self, n: int = _SHOWN) -> list[tuple[str, float]]:
        """The same for words."""
        return _with_rest(self.words[:n], len(self.words), "words", self.score)

    def __str__(self) -> str:
        lines = [f"{self.label}: score {self.score:+.2f}"]
        if self.from_word_terms is not None:
            lines[0] += f", of which {self.from_topics:+.2f} is from topics"
        if not self.words:
            lines.append("no evidence: the model knows none of its words")
        else:
            for title, terms in (
                ("topic", self.topic_terms(n_words=8)),
                ("word", self.word_terms()),
            ):
                lines += [f"by {title}", *(f"  {value:+8.2f}  {name}" for name, value in terms)]
        if self.unseen_words:
            lines.append(f"ignored, as unknown: {' '.join(self.unseen_words)}")
        return "\n".join(lines)


def _with_rest(
    terms: list[tuple[str, float]], n_terms: int, noun: str, total: float
) -> list[tuple[str, float]]:
    rest = (f"{n_terms - len(terms)} other {noun}", total - sum(x for _, x in terms))
    return [*terms, rest] if n_terms > len(terms) else terms


def explain_each(fitted: Fitted, head: Head, counted: Counted, label: Any) -> Iterator[Explanation]:
    """Each document's score for `label` or, if that is None, for its best."""
    names = head.explained_names
    if label is not None and label not in names:
        raise ValueError(f"{label!r} is not one of this model's classes_")
    each = fitted.infer(counted)
    rows = head.explained(head.scores(each, counted.counts)).argmax(axis=1)
    rows = rows if label is None else np.full_like(rows, names.index(label))
    directions = head.explained(np.eye(len(head.coef), dtype=np.float32)).T
    yield from explain_along(
        fitted, head, counted, each, ((names[row], directions[row]) for row in rows)
    )


def explain_along(
    fitted: Fitted,
    head: Head,
    counted: Counted,
    proportions: np.ndarray,
    questions: Iterable[tuple[Any, np.ndarray]],
) -> Iterator[Explanation]:
    """Each document's question is a label, and what it adds of each task's score.

    The lead of one class over another, say, is +1 of the first and -1 of the second.
    """
    topics, terms = (fitted.top_words(8, distinctive=True), fitted.names), head.word_terms
    if terms:
        features = each_document(terms.features(counted.counts))
    documents = zip(fitted.word_shares(counted), proportions, questions, strict=True)
    for (columns, shares), whole, (label, direction) in documents:
        tasks = np.flatnonzero(direction)
        weights = direction[tasks] @ head.coef[tasks]
        values, direct = shares @ weights, None
        if terms:
            own = next(features)[1] * (direction[tasks] @ terms.coef[np.ix_(tasks, columns)])
            values, direct = values + own, float(own.sum())
        order = np.argsort(-np.abs(values), kind="stable")
        words = [(fitted.vocabulary.name(columns[i]), float(values[i])) for i in order]
        yield Explanation(label, words, [], whole, weights, *topics, direct)
