"""Plots of a fitted model. Each draws on `ax`, or else on a new figure, and returns those axes."""

import importlib.util
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np
lazy from matplotlib import pyplot
lazy from matplotlib.axes import Axes
lazy from matplotlib.ticker import PercentFormatter

from medjax.analysis.shares import prevalence_columns
from medjax.data.cells import cell_text
from medjax.data.documents import Counted, Documents
from medjax.estimators.base import TopicModel
from medjax.estimators.editing import check_topic
from medjax.metrics.topics import plane, spaced

_LINES, _NAMED_TOPICS, _EFFECTS, _CLASSES, _TICKS = 6, 20, 30, 30, 12
_LONGEST_LABEL = 40
_BESIDE: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1), "frameon": False}


def plot_words(model: TopicModel, topic: int, n: int = 10, ax: Axes | None = None) -> Axes:
    """A bar for each of a topic's `n` most distinctive words, as long as its probability."""
    pairs = model.top_words(n, weights=True)[check_topic(topic, model.settings_.n_topics)]
    pairs = sorted(pairs, key=lambda pair: pair[1])
    ax = _axes(ax, 6, 1.2 + 0.25 * len(pairs))
    ax.barh(range(len(pairs)), [weight for _, weight in pairs])
    ax.set_yticks(range(len(pairs)), [_plain(word) for word, _ in pairs])
    ax.set(title=_title(topic, model.topic_names_[topic]), xlabel="probability in the topic")
    return ax


def plot_map(model: TopicModel, ax: Axes | None = None) -> Axes:
    """A circle for each topic, as large as its share, and near those with words like its own."""
    used, names = np.flatnonzero(model.fitted_.sizes > 0), model.topic_names_
    points, sizes = spaced(plane(model.topic_word_[used])), model.fitted_.sizes[used]
    ax = _axes(ax, 10, 7)
    circles = ax.scatter(points[:, 0], points[:, 1], 20 + 8000 * sizes / sizes.sum(), alpha=0.35)
    for topic, point in zip(used.tolist(), points, strict=True):
        ax.annotate(str(topic), point, ha="center", va="center", fontsize=8)
    largest = np.sort(used[np.argsort(-sizes, kind="stable")[:_NAMED_TOPICS]]).tolist()
    ax.legend(
        [circles] * len(largest),
        [_title(topic, names[topic]) for topic in largest],
        **_BESIDE,
        markerscale=0,
        handlelength=0,
    )
    ax.set(xticks=[], yticks=[], title="Topics, near those with like words")
    ax.margins(0.1)
    return ax


def plot_over_time(
    model: TopicModel,
    x: Documents | Counted,
    by: Any,
    topics: Iterable[int] | None = None,
    categories: Collection[str] = (),
    ax: Axes | None = None,
) -> Axes:
    """Topics' shares by a date or any other covariate, as in `prevalence`, with 95% intervals.

    By default it shows the six that vary most.
    """
    table = prevalence_columns(model, x, by, categories)
    rows = {int(k): table["topic"] == k for k in np.unique(table["topic"])}
    first, names = next(iter(rows.values())), model.topic_names_
    places, sizes = table["position"][first], table["documents"][first]
    if topics is None:
        spreads = {
            k: np.cov(table["share"][own], fweights=sizes, ddof=0) for k, own in rows.items()
        }
        topics = sorted(sorted(rows, key=lambda k: -spreads[k])[:_LINES])
    ax, is_ordered = _axes(ax, 10, 4.5), places.dtype.kind != "i"
    for topic in topics:
        if (own := rows.get(check_topic(topic, len(names)))) is None:
            raise ValueError(f"topic {topic} is empty")
        share, low, high = (table[name][own] for name in ("share", "low", "high"))
        style = "o-" if is_ordered else "o"
        [line] = ax.plot(places, share, style, markersize=4, label=_title(topic, names[topic]))
        band: Any = ax.fill_between if is_ordered else ax.vlines
        band(places, low, high, color=line.get_color(), alpha=0.15 if is_ordered else 0.5)
    if places.dtype.kind != "f":
        step = -(-len(places) // (_TICKS if is_ordered else _CLASSES))
        labels = list(map(_plain, table["group"][first][::step]))
        ax.set_xticks(places[::step], labels, rotation=45, ha="right")
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.set(ylabel="mean share", ylim=(0, None))
    ax.legend(**_BESIDE)
    return ax


def plot_effects(table: Any, term: str | None = None, ax: Axes | None = None) -> Axes:
    """The estimates and intervals of one `term` of a table from `effects`; by default its first.

    It shows the 30 largest. A point is filled if its `p_adjusted` is under 0.05.
    """
    table = {name: np.asarray(table[name]) for name in table}
    terms = list(dict.fromkeys(table["term"].tolist()))
    if (term := terms[0] if term is None else term) not in terms:
        raise ValueError(f"there is no term {term!r}; choose from {terms}")
    rows = np.flatnonzero(table["term"] == term)
    rows = rows[np.argsort(-np.abs(table["estimate"][rows]), kind="stable")[:_EFFECTS]]
    own = {name: x[rows[np.argsort(table["estimate"][rows])]] for name, x in table.items()}
    ax, places = _axes(ax, 8, 1.2 + 0.25 * len(rows)), np.arange(len(rows))
    ax.axvline(0, color="grey", linewidth=0.8)
    ax.hlines(places, own["low"], own["high"])
    fills = np.where(own["p_adjusted"] < 0.05, "C0", "white").tolist()
    ax.scatter(own["estimate"], places, c=fills, edgecolors="C0", zorder=3)
    ax.set_yticks(places, list(map(_title, own["topic"], own["name"], strict=True)))
    ax.set(title=_plain(term, 2 * _LONGEST_LABEL), xlabel="change in share, with its 95% interval")
    return ax


def plot_confusion(
    model: TopicModel, x: Documents | Counted, y: Any, ax: Axes | None = None
) -> Axes:
    """Labels against predictions, for the 30 largest classes. Each row is shaded by its shares."""
    if not model.head.has_classes:
        raise ValueError(f"a confusion matrix needs a classifier, and this is a {model.name}")
    found: Any = model.compare(x, y)
    shown: list[Any] = sorted(np.argsort(-found.truth.sum(0), kind="stable")[:_CLASSES].tolist())
    labels = [_plain(cell_text(found.classes[column])) for column in shown]
    shown, labels = shown + [None] * found.multi_label, labels + ["(no label)"] * found.multi_label
    cells = {pair: len(rows) for pair, rows in found.mistakes().items()}
    cells |= {(i, i): n for i, n in enumerate((found.truth & found.predicted).sum(axis=0))}
    counts = np.array([[cells.get((true, given), 0) for given in shown] for true in shown])
    shades = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    ax = _axes(ax, *[3.5 + 0.32 * len(shown)] * 2)
    ax.imshow(shades, cmap="Blues", vmin=0, vmax=1)
    for row, column in np.argwhere(counts).tolist():
        colour = "white" if shades[row, column] > 0.5 else "black"
        ax.text(column, row, str(counts[row, column]), ha="center", va="center", c=colour, size=8)
    ax.set_xticks(range(len(shown)), labels, rotation=90)
    ax.set_yticks(range(len(shown)), labels)
    ax.set(xlabel="predicted", ylabel="labelled")
    return ax


def _axes(ax: Axes | None, width: float, height: float) -> Axes:
    if not importlib.util.find_spec("matplotlib"):
        raise ModuleNotFoundError("plots need matplotlib; install medjax[plot]")
    return ax or pyplot.subplots(figsize=(width, height), layout="constrained")[1]


def _title(topic: int, name: str) -> str:
    return _plain(f"{topic}: {name}")


def _plain(text: str, longest: int = _LONGEST_LABEL) -> str:
    """Between two dollar signs, matplotlib would read mathematics."""
    return (text if len(text) <= longest else f"{text[: longest - 1]}…").replace("$", r"\$")
