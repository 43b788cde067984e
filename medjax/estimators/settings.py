"""Declare a model's settings, check them, and hold them as resolved."""

import dataclasses
import numbers
from collections.abc import Collection
from types import SimpleNamespace
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from medjax.data.documents import damp


class Spec(NamedTuple):
    description: str
    kind: type
    low: float
    high: float
    choices: Collection[str]
    recorded: bool


def setting(
    description: str,
    default: Any = None,
    kind: type = float,
    low: float | None = None,
    high: float = 1e10,  # Products must fit float32.
    choices: Collection[str] = (),
    recorded: bool = True,
) -> Any:
    """Declare a field of an estimator, which is then checked and is a flag too.

    Args:
        description: the flag's help.
        default: None leaves it to the model's `defaults`.
        kind: float, int, bool or str; or list or object, which are not checked. An object is
            outside data, and is not saved.
        low: the least number allowed; by default 1 for an int, and just over 0 for a float.
        high: the largest.
        choices: the strings allowed, if not all.
        recorded: whether it is resolved into `settings_`.
    """
    low = low if low is not None else 1 if kind is int else 1e-10
    spec = Spec(
        description, kind, low, min(high, 2**31) if kind is int else high, choices, recorded
    )
    return dataclasses.field(default=default, metadata={"spec": spec})


def specs(model: Any) -> dict[str, Spec]:
    fields = dataclasses.fields(model)
    return {field.name: field.metadata["spec"] for field in fields if "spec" in field.metadata}


def check(name: str, value: Any, spec: Spec) -> None:
    """Refuse a bad setting by name."""
    if spec.choices:
        valid, wanted = value in tuple(spec.choices), f"one of {', '.join(spec.choices)}"
    elif spec.kind is bool:
        valid, wanted = value in (True, False), "True or False"
    elif spec.kind in (int, float):
        is_number = isinstance(value, numbers.Integral if spec.kind is int else numbers.Real)
        valid = is_number and not isinstance(value, bool) and spec.low <= value <= spec.high
        wanted = f"a {'whole ' * (spec.kind is int)}number from {spec.low} to {spec.high}"
    else:
        valid, wanted = spec.kind in (list, object) or isinstance(value, str), "a string"
    if not valid:
        raise ValueError(f"{name} must be {wanted}; got {value!r}")


def plain(value: Any) -> Any:
    """A setting in the types that JSON holds."""
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, set | frozenset):
        return sorted(value)
    if isinstance(value, Collection) and not isinstance(value, str | dict):
        return list(map(plain, value))
    return value


class Settings(SimpleNamespace):
    """Every setting of a fit, as resolved. A saved model records them."""

    samples: int = 1  # These stand for the settings that a model lacks.
    refit: bool = False
    label_start: float = 0.0
    damp_counts: bool = False
    beta: float = 0.0
    hot_start: float = 1.0
    doc_start: float = 0.0

    def _asdict(self) -> dict[str, Any]:
        return dict(vars(self))

    def _replace(self, **changes: Any) -> Self:
        return type(self)(**vars(self) | changes)

    @property
    def is_pooled(self) -> bool:
        """Whether the model is more than the chain's last state."""
        return self.samples > 1 or self.refit

    @property
    def smoothing(self) -> float:
        """β, for counts that are summed over the samples."""
        return self.beta * self.samples

    @property
    def earlier_samples(self) -> range:
        """The iterations that are averaged with the last; they leave out the first two fifths."""
        gap = max(3 * self.n_iter // (5 * self.samples), 1)
        return range(self.n_iter - gap * (self.samples - 1), self.n_iter, gap)

    def heat(self, iteration: int) -> float:
        """What multiplies β. It falls to 1 over the first two fifths, before any sample."""
        return self.hot_start ** max(1 - iteration / (0.4 * self.n_iter), 0)

    def damped(self, counts: sparse.csr_array) -> sparse.csr_array:
        """The counts that the model sees."""
        return damp(counts) if self.damp_counts else counts
