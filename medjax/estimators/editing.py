"""Rename, merge and drop the topics of any fitted model.

A document is still inferred under the topics as trained, so a junk topic goes on soaking up junk
words. The shares of merged topics are then added, and those of dropped ones left out.
"""

import dataclasses
import numbers
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from medjax.data.documents import Counted
from medjax.estimators.family import Trained
from medjax.estimators.fitted import (
    Edits,
    Fitted,
    Learnt,
    Summary,
    WordShares,
    as_proportions,
    note_repeats,
)
from medjax.estimators.heads import Head

type Groups = Sequence[Sequence[int]]


class Regrouped(Fitted):
    """A model whose topics are each one or more of those of the `original`."""

    def __init__(self, original: Fitted) -> None:
        super().__init__(original.learnt)
        self._original, self.reads_covariates = original, original.reads_covariates
        self.settings = self.settings._replace(n_topics=len(self.groups))
        self._members = _members(self.groups, len(original.sizes))
        self._blend = _blend(self.groups, original.sizes)

    @property
    def original(self) -> Fitted:
        return self._original

    @property
    def groups(self) -> Groups:
        return self.learnt.edits.groups

    @property
    def background(self) -> int | None:
        places = (k for k, group in enumerate(self.groups) if self.original.background in group)
        return next(places, None)

    @cached_property
    def sizes(self) -> np.ndarray:
        return self.original.sizes @ self._members

    def word_topic(self) -> np.ndarray:
        return self.original.word_topic() @ self._members

    def topic_word(self) -> np.ndarray:
        return self._blend.T @ self.original.topic_word()

    def word_weights(self) -> np.ndarray:
        return self._blend.T @ self.original.word_weights()

    def infer(self, counted: Counted) -> np.ndarray:
        return as_proportions(self.original.infer(counted) @ self._members, counted.counts)

    def perplexity(self, counted: Counted) -> float:
        return self.original.perplexity(counted)

    def perplexities(self, counted: Counted) -> dict[str, float]:
        return self.original.perplexities(counted)

    def score(self, counted: Counted) -> float:
        return self.original.score(counted)

    def word_shares(self, counted: Counted) -> WordShares:
        for columns, shares in self.original.word_shares(counted):
            kept = shares @ self._members
            kept = kept if kept.any() else np.ones_like(kept)
            yield columns, kept / max(kept.sum(), 1e-300)

    def summary(self, n_words: int) -> Summary:
        size, notes, correlations = self.original.summary(n_words)
        if stale := set(notes) & set(note_repeats(self.original)):  # It gives topics' numbers.
            notes = (*note_repeats(self), *(note for note in notes if note not in stale))
        if correlations is not None:
            blended = self._blend.T @ correlations @ self._blend
            correlations = blended / np.sqrt(np.outer(*[np.diag(blended) + 1e-30] * 2))
        return Summary(size, notes, correlations)

    def top_columns(self, n: int, distinctive: bool) -> np.ndarray:
        top = self.original.top_columns(n, distinctive)[[group[0] for group in self.groups]]
        if merged := [k for k, group in enumerate(self.groups) if len(group) > 1]:
            top[merged] = super().top_columns(n, distinctive)[merged]
        return top


def fitted_of(model: Any, learnt: Learnt) -> Fitted:
    """What `model`'s family makes of `learnt`, seen through its edits."""
    fitted = model.family.fitted.of(model, learnt)
    return Regrouped(fitted) if learnt.edits.groups else fitted


def edit(
    fitted: Fitted,
    head: Head,
    names: Mapping[int, str | None] = frozendict(),
    merged: Iterable[Iterable[int]] = (),
    dropped: Iterable[int] = (),
) -> Trained:
    """Topics are numbered as in `fitted`. The head is the same one if only names change."""
    n_topics = len(fitted.sizes)
    given = list(fitted.learnt.edits.names) or [None] * n_topics
    if not hasattr(names, "items"):
        raise TypeError("give the names as a mapping from topics' numbers, such as {3: 'billing'}")
    for topic, name in names.items():
        if not isinstance(name, str | None):
            raise TypeError(f"a topic's name must be text; got {name!r}")
        given[check_topic(topic, n_topics)] = " ".join((name or "").split()) or None
    groups = _groups(n_topics, merged, dropped)
    given = [next(filter(None, (given[k] for k in group)), None) for group in groups]
    trained_as = [[j for k in group for j in fitted.groups[k]] for group in groups]
    learnt = with_edits(fitted.learnt, trained_as, given)
    return Trained(learnt, regrouped_head(head, groups, fitted.sizes))


def with_edits(learnt: Learnt, groups: Groups, names: Sequence[str | None]) -> Learnt:
    """`groups` are of the topics as trained."""
    is_plain = _is_plain(groups, learnt.settings.n_topics)
    return learnt._replace(edits=Edits(() if is_plain else groups, names if any(names) else ()))


def regrouped_head(head: Head, groups: Groups, sizes: np.ndarray) -> Head:
    """A merged topic has the mean of its parts' weights, so an average document keeps its scores.

    For the same reason, the other weights make up for the average share of what is dropped.
    """
    if _is_plain(groups, len(sizes)):
        return head
    dropped = sizes / sizes.sum()
    dropped[[k for group in groups for k in group]] = 0
    coef = (1 - dropped.sum()) * (head.coef @ _blend(groups, sizes)) + head.coef @ dropped[:, None]
    return dataclasses.replace(head, coef=coef.astype(head.coef.dtype))


def check_topic(topic: Any, n_topics: int) -> int:
    if not (isinstance(topic, numbers.Integral) and 0 <= int(topic) < n_topics):
        raise ValueError(f"there is no topic {topic!r}; give a number from 0 to {n_topics - 1}")
    return int(topic)


def _groups(n_topics: int, merged: Iterable[Iterable[int]], dropped: Iterable[int]) -> Groups:
    def checked(topics: Any) -> list[int]:
        topics = topics if isinstance(topics, Iterable) else [topics]
        return sorted({check_topic(topic, n_topics) for topic in topics})

    groups, gone = list(map(checked, merged)), checked(dropped)
    if any(len(group) < 2 for group in groups):
        raise ValueError("a merge needs two topics or more")
    uses = np.bincount([*gone, *(k for group in groups for k in group)] or [0], minlength=n_topics)
    if uses.max() > 1:
        raise ValueError(f"topic {uses.argmax()} is in two edits; merge or drop it once")
    touched = set(gone).union(*groups)
    groups += [[k] for k in range(n_topics) if k not in touched]
    if not groups:
        raise ValueError("that would drop every topic; keep at least one")
    return sorted(groups)


def _is_plain(groups: Groups, n_topics: int) -> bool:
    return list(map(list, groups)) == [[k] for k in range(n_topics)]


def _members(groups: Groups, n_topics: int) -> sparse.csc_array:
    """[topics, groups], of 0 and 1."""
    topics, ends = np.concatenate(groups), np.cumsum([0, *map(len, groups)])
    return sparse.csc_array((np.ones(len(topics), "f4"), topics, ends), (n_topics, len(groups)))


def _blend(groups: Groups, sizes: np.ndarray) -> sparse.csc_array:
    """[topics, groups]: each topic's share of its group."""
    weights = sparse.diags_array(sizes + 1e-9) @ _members(groups, len(sizes))
    return sparse.csc_array(weights / weights.sum(axis=0))
