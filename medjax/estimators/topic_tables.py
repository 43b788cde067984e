"""What there is to read in each topic, as columns. They need no pandas."""

import html
from typing import Any

import numpy as np

from medjax.data.copies import find_copies
from medjax.data.documents import Counted
from medjax.estimators.fitted import Fitted
from medjax.metrics import coherence
from medjax.metrics import topics as topic_metrics

type Columns = dict[str, Any]

_WORDS, _TELLING_WORDS = 10, 20
_SHOWN_TOPICS = 200


def topic_table(fitted: Fitted, counted: Counted | None) -> Columns:
    """See `TopicModel.topic_table`."""
    top, in_use = fitted.top_columns(_WORDS, distinctive=False), fitted.sizes > 0
    shares, npmi = fitted.sizes / fitted.sizes.sum(), np.full(len(top), np.nan)
    if counted is not None:
        if not (has_words := counted.known_words > 0).any():
            raise ValueError("no document has a word that the model knows")
        shares = fitted.infer(counted)[has_words].mean(axis=0, dtype=float)
        npmi = coherence.by_topic(coherence.npmi, coherence.count(top, counted.counts))
    return {
        "topic": np.arange(len(top)),
        "name": fitted.names,
        "share": shares,
        "words": [", ".join(words) for words in fitted.top_words(_WORDS, distinctive=True)],
        "coherence": np.where(in_use, npmi, np.nan),
        "exclusivity": exclusivity(fitted, _WORDS),
        "nearest": nearest(fitted),
    }


def exclusivity(fitted: Fitted, n_words: int) -> np.ndarray:
    """[topics], with NaN for an empty one."""
    found, in_use = np.full(len(fitted.sizes), np.nan), fitted.sizes > 0
    top = fitted.judged_columns(n_words)
    found[in_use] = topic_metrics.exclusivity(fitted.topic_word()[in_use], top)
    return found


def nearest(fitted: Fitted) -> np.ndarray:
    """For each topic, the other whose words are most like its own, leaving out the background."""
    roots = topic_metrics.roots(fitted.word_topic())
    cosines = topic_metrics.cosines(roots, roots) - (fitted.sizes == 0)
    if fitted.background is not None:
        cosines[:, fitted.background] -= 1
    np.fill_diagonal(cosines, -np.inf)
    return cosines.argmax(axis=1)


def typical_rows(
    fitted: Fitted, counted: Counted, shares: np.ndarray, n: int, copies: np.ndarray | None = None
) -> list[np.ndarray]:
    """For each topic, up to `n` rows in which it is the largest, in order of its share.

    One stray word can give a short document a share of 1, so those that also show several of the
    topic's top words come first.
    """
    if n < 1:
        raise ValueError(f"the number of documents must be at least 1; got {n}")
    if copies is None:
        copies = find_copies(counted.counts, fitted.vocabulary.words)
    subjects = shares * (np.arange(shares.shape[1]) != fitted.background)
    largest, top = subjects.argmax(axis=1), fitted.top_columns(_TELLING_WORDS, distinctive=True)
    found = []
    for topic, words in enumerate(top):
        is_own = (shares.argmax(axis=1) if topic == fitted.background else largest) == topic
        rows = np.flatnonzero(is_own & (fitted.sizes[topic] > 0))
        hits = np.diff(counted.counts[rows][:, words].indptr)
        rows, hits = rows[hits > 0], hits[hits > 0]
        rows = rows[np.argsort(-shares[rows, topic] * hits / (hits + 2), kind="stable")]
        rows = rows[np.sort(np.unique(copies[rows], return_index=True)[1])][:n]
        found.append(rows[np.argsort(-shares[rows, topic], kind="stable")])
    return found


def typical_documents(fitted: Fitted, counted: Counted, n: int) -> Columns:
    """See `TopicModel.typical_documents`."""
    shares = fitted.infer(counted)
    each = typical_rows(fitted, counted, shares, n)
    topics, rows = np.repeat(np.arange(len(each)), list(map(len, each))), np.concatenate(each)
    names = [fitted.names[topic] for topic in topics]
    return {"topic": topics, "row": rows, "share": shares[rows, topics], "name": names}


def as_html(fitted: Fitted, title: str) -> str:
    """The topics, for a notebook."""
    shares, words = fitted.sizes / fitted.sizes.sum(), fitted.top_words(_WORDS, distinctive=True)
    cells = [
        [str(topic), name, f"{shares[topic]:.1%}", " ".join(words[topic])]
        for topic, name in enumerate(fitted.names[:_SHOWN_TOPICS])
    ]

    def row(tag: str, texts: list[str]) -> str:
        each = (f'<{tag} style="text-align: left">{html.escape(x)}</{tag}>' for x in texts)
        return f"<tr>{''.join(each)}</tr>"

    caption = f"{title}: {len(shares):,} topics"
    caption += f", of which the first {len(cells)} are shown" * (len(cells) < len(shares))
    body = "".join(row("td", texts) for texts in cells)
    # Those classes keep a notebook from reading text between two dollar signs as mathematics.
    return (
        f'<table class="tex2jax_ignore mathjax_ignore"><caption>{html.escape(caption)}</caption>'
        f"<thead>{row('th', ['topic', 'name', 'share', 'words'])}</thead>{body}</table>"
    )
