"""What a training set's labels look like, for the user to check before training."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import islice
from typing import Any

RARE_BELOW = 5  # documents
_SHOWN = 12
_MANY_CLASSES = 100


def classes_in(labels: list[Any]) -> Counter[str]:
    """The documents of each label."""
    rows = (set(row) if isinstance(row, list) else {row} for row in labels if row is not None)
    return Counter(label for row in rows for label in row)


def count_labels(labels: list[Any]) -> Counter[str]:
    """`classes_in`, refusing labels that are nearly all different."""
    sizes = classes_in(labels)
    if len(sizes) >= max(_MANY_CLASSES, 0.9 * sizes.total()):
        raise ValueError(
            f"{len(sizes):,} of {sizes.total():,} labels are different, such as "
            f"{min(sizes)[:40]!r}, so they are not classes; name another --label_column, "
            "split its cells with --label_separator, or for numbers use --model=medlda_regressor"
        )
    return sizes


def describe(labels: list[Any], counted: Counter[str]) -> list[str]:
    sizes = dict(sorted(counted.items(), key=lambda item: (-item[1], item[0])))
    kind = "labels, any number" if any(isinstance(row, list) for row in labels) else "classes, one"
    lines = [
        f"{len(sizes):,} {kind} for each document: " + _some(f"{k} {n:,}" for k, n in sizes.items())
    ]
    if unlabelled := sum(row is None for row in labels):
        lines.append(f"{unlabelled:,} documents have no label; they inform only the topics")
    if rare := [label for label, size in sizes.items() if size < RARE_BELOW]:
        lines.append(
            f"{len(rare):,} labels have under {RARE_BELOW} documents; they are kept, but will "
            f"seldom be predicted: {_some(rare)}"
        )
    spellings = defaultdict(list)
    for label in sizes:
        spellings[label.casefold()].append(repr(label))
    if alike := [" and ".join(group) for group in spellings.values() if len(group) > 1]:
        lines.append(f"labels that differ only in case are kept apart: {_some(alike)}")
    return lines


def _some(items: Iterable[str]) -> str:
    shown = list(islice(items, _SHOWN + 1))
    return ", ".join(shown[:_SHOWN]) + (", ..." if len(shown) > _SHOWN else "")
