"""From a model's declaration to its constructor, its help and its place in the table of models."""

import inspect
import textwrap
from collections.abc import Callable, Mapping
from typing import Any

from medjax.estimators import common_settings
from medjax.estimators.settings import UNSET, Derived, Setting, collect

MODELS: dict[str, Any] = {}  # Every estimator class that has a name, by that name.
_WIDTH = 88


def declare(cls: Any) -> None:
    """Gather the settings of a new estimator class, and give it what follows from them."""
    shared = common_settings.WORDS | common_settings.RUN
    parts = [cls.family.settings, *(each.settings for each in cls.inputs)]
    classes = [vars(each) for each in reversed(cls.__mro__)]
    found = collect([common_settings.SIZES, shared, *parts, *classes])
    # K and the iterations, then the model's own, its family's, and those of every model.
    own = [name for each in reversed(classes) for name in each if name in found]
    order = [*common_settings.SIZES, *own, *(name for name in found if name not in shared), *shared]
    cls.declared_settings = {name: found[name] for name in order}
    cls.__init__ = _constructor(cls.__name__, cls.declared_settings)
    cls.story = inspect.cleandoc(vars(cls).get("__doc__") or "")
    cls.__doc__ = _Help()
    if "name" in vars(cls):
        if MODELS.get(cls.name, cls).__module__ != cls.__module__:
            raise ValueError(f"there is already a model called {cls.name!r}")
        MODELS[cls.name] = cls


def trainable() -> list[str]:
    """The names of the models that can be fitted."""
    return [name for name, model in MODELS.items() if model.family.program]


def _constructor(class_name: str, settings: Mapping[str, Setting]) -> Callable[..., None]:
    """It only stores its arguments, as scikit-learn asks."""
    defaults = {name: each.default for name, each in settings.items()}

    def __init__(self: Any, **params: Any) -> None:
        if unknown := params.keys() - defaults.keys():
            raise TypeError(f"{class_name}() got an unexpected keyword argument {min(unknown)!r}")
        vars(self).update(defaults | params)

    parameters = [inspect.Parameter("self", inspect.Parameter.POSITIONAL_OR_KEYWORD)]
    for name, default in defaults.items():
        parameters.append(inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default))
    __init__.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return __init__


def describe(setting: Setting) -> str:
    """What it does, and any choices."""
    return setting.description + (f" One of {', '.join(setting.choices)}." * bool(setting.choices))


def describe_default(setting: Setting, preset: str = "auto") -> str:
    value = setting.default if setting.default is not None else setting.under(preset)
    return value.text if isinstance(value, Derived) else "None" if value is UNSET else str(value)


def attributes(cls: Any) -> dict[str, str]:
    """What `fit` leaves on a model of this class, by name."""
    members = inspect.getmembers_static(cls, lambda member: isinstance(member, property))
    return {
        name: " ".join((member.__doc__ or "").split())
        for name, member in members
        if name.endswith("_") and not name.startswith("_")
        if cls.head.has_labels or not isinstance(member, LabelledProperty)
    }


class LabelledProperty(property):
    """One that only a model with labels has."""

    def __get__(self, model: Any, owner: type | None = None) -> Any:
        if model is not None and not model.head.has_labels:
            raise AttributeError
        return super().__get__(model, owner)


class _Help:
    """A class's docstring with its settings and attributes. Writing all would slow the import."""

    def __get__(self, model: object, cls: Any) -> str:
        settings = []
        for name, setting in cls.declared_settings.items():
            default, paper = describe_default(setting), describe_default(setting, "paper")
            if "preset" in cls.declared_settings and paper != default:
                default += f'. With preset="paper": {paper}'
            settings.append(f"{name}: {describe(setting)} Default: {default}.")
        fitted = [f"{name}: {text}" for name, text in attributes(cls).items()]
        about, mark, rest = cls.story.partition("\n\nExample:")
        sections = [about, _section("Settings", settings), _section("Attributes", fitted)]
        return "\n\n".join(sections) + mark + rest


def _section(title: str, entries: list[str]) -> str:
    wrapper = textwrap.TextWrapper(_WIDTH, initial_indent=" " * 4, subsequent_indent=" " * 8)
    return "\n".join([f"{title}:", *map(wrapper.fill, entries)])
