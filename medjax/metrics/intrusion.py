"""Questions in which a person looks for the odd one out (Chang et al. 2009), and their scores."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

_WORDS, _TOPICS, _PROMINENT = 5, 3, 10


class Question(NamedTuple):
    subject: int  # a topic, or a document
    options: list[int]  # words, or topics
    intruder: int  # its place among them


def word_questions(topic_word: np.ndarray, top: np.ndarray, seed: int) -> Iterator[Question]:
    """A topic's best words, and one in its lower half that is among another topic's best.

    `top` has 10 words or more of each topic. A topic with no such intruder gets no question.
    """
    rng, prominent = np.random.default_rng(seed), np.unique(top[:, :_PROMINENT])
    for topic, (phi, best) in enumerate(zip(topic_word, top, strict=True)):
        candidates = np.setdiff1d(prominent[phi[prominent] <= np.median(phi)], best)
        if candidates.size:
            yield _mixed(rng, topic, best[:_WORDS], rng.choice(candidates))


def topic_questions(proportions: np.ndarray, usable: np.ndarray, seed: int) -> Iterator[Question]:
    """A document's largest topics, and one from its lower half, all among the `usable`."""
    rng = np.random.default_rng(seed)
    for doc, shares in enumerate(proportions if len(usable) > _TOPICS else ()):
        ranked = usable[np.argsort(-shares[usable], kind="stable")]
        yield _mixed(
            rng, doc, ranked[:_TOPICS], rng.choice(ranked[max(len(ranked) // 2, _TOPICS) :])
        )


def log_odds(shares: np.ndarray, intruder: int, picked: int) -> float:
    """log θ(intruder) - log θ(picked), among the options' shares of the document. 0 is best."""
    of_intruder, of_picked = (max(float(shares[x]), 1e-8) for x in (intruder, picked))
    return math.log(of_intruder / of_picked)


def _mixed(rng: np.random.Generator, subject: int, members: np.ndarray, odd: int) -> Question:
    options = rng.permutation(np.append(members, odd)).tolist()
    return Question(subject, options, options.index(odd))
