"""How each topic's share goes with what else is known of the documents."""

import logging
from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
lazy import pandas as pd
lazy from scipy.stats import false_discovery_control

from medjax.analysis.regression import Estimates, Shares, estimate
from medjax.analysis.variables import Variable, read_variables, warn_if_trained_on
from medjax.data.documents import Counted, Documents
from medjax.data.frames import as_frame
from medjax.estimators.base import TopicModel
from medjax.estimators.topic_tables import Columns

_log = logging.getLogger("medjax")


class _Terms(NamedTuple):
    names: list[str]
    columns: sparse.csr_array  # of the design, beside its constant
    contrasts: np.ndarray  # [terms, those columns]


def effects(
    model: TopicModel, x: Documents | Counted, covariates: Any, categories: Collection[str] = ()
) -> pd.DataFrame:
    """How each topic's share changes with each covariate, the others being equal.

    Args:
        model: any fitted model.
        x: the documents. One with no known word, or with a missing covariate, is left out.
        covariates: a column, or a table or mapping of columns, of categories, numbers or dates.
        categories: the names of columns of numbers or dates to take as categories.

    Returns:
        A row for each `topic` and `term`: the `estimate` of the change in share, `low` and `high`
        of its 95% interval, and `p_adjusted`, by Benjamini and Hochberg over the whole table. A
        category is set against the first, a number gives a slope, and a date gives a slope by year
        and each calendar period against the average.

    Example:
        >>> texts, labels = medjax.demo_corpus()
        >>> model = medjax.LDA(n_topics=20).fit(texts)
        >>> table = medjax.effects(model, texts, {"stats": [x == "stats" for x in labels]})
        >>> table.term[0]
        'stats: true vs false'
    """
    return as_frame(effect_columns(model, x, covariates, categories))


def prevalence(
    model: TopicModel, x: Documents | Counted, by: Any, categories: Collection[str] = ()
) -> pd.DataFrame:
    """Each topic's mean share in each group of one covariate; by a date, topics over time.

    The arguments are as for `effects`. There is a row for each `topic` and `group`, with its
    `documents`, their mean `share`, and `low` and `high` of its 95% interval. A group is a
    category, a band of numbers or a calendar period, and `position` places it on an axis.
    """
    return as_frame(prevalence_columns(model, x, by, categories))


def effect_columns(
    model: TopicModel, x: Documents | Counted, covariates: Any, categories: Collection[str] = ()
) -> Columns:
    """`effects`, without pandas."""
    shares, variables, rows = _usable(model, x, covariates, categories)
    warn_if_trained_on(model, variables)
    each = [_terms(variable, rows) for variable in variables]
    design = sparse.hstack([np.ones((len(rows), 1)), *(sparse.coo_array(x.columns) for x in each)])
    contrasts = sparse.block_diag([sparse.coo_array(x.contrasts) for x in each]).toarray()
    found = estimate(
        shares.subset(rows), sparse.csr_array(design), np.pad(contrasts, [(0, 0), (1, 0)])
    )
    columns = _long(model, found, "estimate", term=[name for x in each for name in x.names])
    p = found.p[model.fitted_.sizes > 0].ravel()
    return columns | {"p_adjusted": false_discovery_control(p), "name": columns.pop("name")}


def prevalence_columns(
    model: TopicModel, x: Documents | Counted, by: Any, categories: Collection[str] = ()
) -> Columns:
    """`prevalence`, without pandas."""
    shares, (variable, *others), rows = _usable(model, x, by, categories)
    if others:
        raise ValueError(f"give one covariate to group by, and not {len(others) + 1}")
    groups, sizes, found = by_group(shares, variable, rows)
    labels = [variable.labels[group] for group in groups]
    return _long(
        model, found, "share", group=labels, position=variable.positions[groups], documents=sizes
    )


def by_group(
    shares: Shares, variable: Variable, rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray, Estimates]:
    """The groups that these rows are in, their sizes, and the topics' shares in them."""
    groups, sizes, design = _indicators(variable, rows)
    found = estimate(shares.subset(rows), design, np.eye(len(groups)))
    return groups, sizes, Estimates(*np.clip(found, 0, 1))


def _usable(
    model: TopicModel, x: Documents | Counted, covariates: Any, categories: Collection[str]
) -> tuple[Shares, list[Variable], np.ndarray]:
    counted = model.count(x)
    variables = read_variables(covariates, n_docs := counted.counts.shape[0], categories)
    is_known = np.all([variable.groups >= 0 for variable in variables], axis=0)
    rows = np.flatnonzero(is_known & (counted.known_words > 0))
    if not rows.size:
        raise ValueError("no document has both known words and a value of every covariate")
    if len(rows) < n_docs:
        _log.info(f"{n_docs - len(rows):,} documents lack known words or a value, and are left out")
    return Shares.of(model.fitted_, counted), variables, rows


def _indicators(
    variable: Variable, rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray, sparse.csr_array]:
    groups, places, sizes = np.unique(
        variable.groups[rows], return_inverse=True, return_counts=True
    )
    return groups, sizes, sparse.csr_array((np.ones(len(rows)), places, np.arange(len(rows) + 1)))


def _terms(variable: Variable, rows: np.ndarray) -> _Terms:
    name, values = variable.name, variable.values[rows]
    groups, sizes, members = _indicators(variable, rows)
    labels = [variable.labels[group] for group in groups]
    if variable.kind == "categories" and len(groups) == len(rows):
        raise ValueError(
            f"every document has its own {name!r}, such as {labels[0]!r}; group the values, or "
            "write plain numbers without units"
        )
    if len(groups) < 2 and not (variable.kind == "numbers" and np.ptp(values)):
        raise ValueError(f"every usable document has the same {name!r}; leave it out")
    if variable.kind == "numbers":
        return _Terms([name], sparse.csr_array(values[:, None] - values.mean()), np.eye(1))
    if variable.kind == "categories":
        names = [f"{name}: {label} vs {labels[0]}" for label in labels[1:]]
        return _Terms(names, members[:, 1:], np.eye(len(names)))
    years = members.T @ (values - values.mean()) / sizes
    trend = sizes * years / (sizes @ years**2)
    contrasts = np.vstack([trend, np.eye(len(groups)) - sizes / sizes.sum()])
    names = [f"{name}: per year", *(f"{name}: {label} vs average" for label in labels)]
    return _Terms(names, members[:, 1:], contrasts[:, 1:])


def _long(model: TopicModel, found: Estimates, title: str, **terms: Any) -> Columns:
    """A row for each topic in use and each of the `terms`."""
    used = np.flatnonzero(model.fitted_.sizes > 0)
    topics = np.repeat(used, found.estimate.shape[1])
    return {
        "topic": topics,
        **{name: np.tile(column, len(used)) for name, column in terms.items()},
        **{name: x[used].ravel() for name, x in zip((title, "low", "high"), found, strict=False)},
        "name": [model.fitted_.names[topic] for topic in topics],
    }
