"""Declare a model's settings and their defaults, check them, and resolve them for a corpus."""

import dataclasses
import numbers
from collections.abc import Callable, Collection, Mapping
from types import SimpleNamespace
from typing import Any, NamedTuple, Self

import numpy as np

UNSET = sentinel("UNSET")


class Derived(NamedTuple):
    """A default that depends on the corpus.

    Attributes:
        text: says it to users.
        of_data: computes it from a `TrainingSet`: a value, or a function of the other settings.
    """

    text: str
    of_data: Callable[[Any], Any]


def of_settings(text: str, function: Callable[[Settings], Any]) -> Derived:
    """A default that depends only on other settings."""
    return Derived(text, lambda data: function)


def per_topic(total: float) -> Derived:
    """A default of `total` / K."""
    return of_settings(f"{total:g}/K", lambda s: total / s.n_topics)


@dataclasses.dataclass(frozen=True)
class Setting:
    """One argument of a model. `setting` makes one, and describes most of these fields."""

    description: str
    default: Any  # the constructor's
    kind: type
    low: float
    high: float
    choices: Collection[str]
    recorded: bool
    is_flag: bool = True
    auto: Any = UNSET  # what None stands for: a value or a Derived
    paper: Any = UNSET  # the same, under preset="paper"

    def defaults_to(self, auto: Any = UNSET, paper: Any = UNSET, **changes: Any) -> Any:
        """A copy in which None stands for `auto`, or under the paper's preset for `paper`."""
        paper = auto if paper is UNSET else paper
        auto = self.auto if auto is UNSET else auto
        return dataclasses.replace(self, auto=auto, paper=paper, **changes)

    def under(self, preset: str) -> Any:
        """What None stands for."""
        return self.paper if preset == "paper" else self.auto

    def check(self, name: str, value: Any) -> None:
        """Refuse a bad value by name."""
        if value is None and (self.default is None or not self.choices):
            return
        if self.choices:
            valid, wanted = value in tuple(self.choices), f"one of {', '.join(self.choices)}"
        elif self.kind is bool:
            valid, wanted = value in (True, False), "True or False"
        elif self.kind in (int, float):
            is_number = isinstance(value, numbers.Integral if self.kind is int else numbers.Real)
            valid = is_number and not isinstance(value, bool) and self.low <= value <= self.high
            wanted = f"a {'whole ' * (self.kind is int)}number from {self.low} to {self.high}"
        else:
            valid, wanted = self.kind in (list, object) or isinstance(value, str), "a string"
        if not valid:
            raise ValueError(f"{name} must be {wanted}; got {value!r}")


def setting(
    description: str,
    default: Any = None,
    kind: type = float,
    low: float | None = None,
    high: float = 1e10,  # Products must fit float32.
    choices: Collection[str] = (),
    recorded: bool = True,
) -> Any:
    """Declare a setting in a model's class. It becomes a checked argument, a flag and help.

    Args:
        description: what it does, for `help`, `--help` and the reference.
        default: None leaves it to the model's `defaults`.
        kind: float, int, bool or str; or list or object, which are not checked. An object is
            code or outside data, and is not saved.
        low: the least number allowed; by default 1 for an int, and just over 0 for a float.
        high: the largest.
        choices: the strings allowed, if not all.
        recorded: whether it is resolved into `settings_`.

    Example:
        >>> class Mine(medjax.RegularizedLDA):
        ...     pull = medjax.setting("How hard topics are pulled.", default=1.0, low=0)
        >>> Mine(pull=2)
        Mine(pull=2)
    """
    low = low if low is not None else 1 if kind is int else 1e-10
    high = min(high, 2**31) if kind is int else high
    return Setting(description, default, kind, low, high, choices, recorded)


def python_only(description: str, default: Any = None, kind: type = object) -> Any:
    """A setting that is no flag, or whose flag takes another form."""
    return dataclasses.replace(setting(description, default, kind, recorded=False), is_flag=False)


class NewDefault(NamedTuple):
    """In a model's class, another default for a setting that its family declares."""

    auto: Any = UNSET
    paper: Any = UNSET


def collect(declarations: list[Mapping[str, Any]]) -> dict[str, Setting]:
    """The settings in some classes' or parts' attributes. Later ones override earlier."""
    found: dict[str, Setting] = {}
    for attributes in declarations:
        for name, value in attributes.items():
            if isinstance(value, Setting):
                found[name] = value
            elif isinstance(value, NewDefault):
                found[name] = found[name].defaults_to(*value)
            elif name in found:
                found[name] = dataclasses.replace(found[name], default=value)
    return found


class Settings(SimpleNamespace):
    """Every setting of a fit, as resolved, and its `seed`. A saved model records them."""

    def _asdict(self) -> dict[str, Any]:
        return dict(vars(self))

    def _replace(self, **changes: Any) -> Self:
        return type(self)(**vars(self) | changes)


def resolve(declared: Mapping[str, Setting], chosen: Mapping[str, Any]) -> dict[str, Any]:
    """`chosen`, with each function replaced by its value for the other settings."""

    class OnDemand:
        def __getattr__(self, name: str) -> Any:
            value = chosen[name](self) if callable(chosen[name]) else chosen[name]
            return float(value) if declared[name].kind is float else value

    return {name: getattr(OnDemand(), name) for name in chosen}


def plain(value: Any) -> Any:
    """A setting in the types that JSON holds."""
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, set | frozenset):
        return sorted(value)
    if isinstance(value, Collection) and not isinstance(value, str | dict):
        return list(map(plain, value))
    return value
