"""The flags that set up a model, made from the estimators' settings. The experiments share them."""

import importlib.util
import os
import sys
from collections.abc import Container
from pathlib import Path
from typing import Any

from absl import flags

from medjax.cli.arguments import define_path
from medjax.data.files.decoding import read_lines
from medjax.estimators import MODELS
from medjax.estimators.learner import Learner
from medjax.estimators.settings import Spec, specs
from medjax.paths import as_path

_DEFINERS: dict[type, Any] = {
    float: flags.DEFINE_float,
    int: flags.DEFINE_integer,
    bool: flags.DEFINE_bool,
}


def load_plugins(values: flags.FlagValues, arguments: list[str]) -> None:
    """Run each --plugin now, since the models that it defines bring flags of their own."""
    define_path(values, "plugin", "A Python file that defines a model of yours.", several=True)
    arguments = values.read_flags_from_files(arguments)
    for argument, following in zip(arguments, [*arguments[1:], ""], strict=False):
        name, _, path = argument.partition("=")
        if name == "--plugin":
            _import(as_path(path or following))


def names() -> list[str]:
    """The models that can be trained."""
    return [name for name, model in MODELS.items() if issubclass(model, Learner)]


def define(values: flags.FlagValues) -> None:
    flags.DEFINE_string("model", "medlda", f"One of {', '.join(names())}.", values)
    define_settings(values)


def define_settings(values: flags.FlagValues, leave_out: Container[str] = ()) -> None:
    for name, spec in all_specs().items():
        if name in leave_out:
            continue
        users = [model for model in MODELS if name in specs(MODELS[model])]
        description = spec.description
        if spec.choices:
            description += f" One of {', '.join(spec.choices)}."
        if len(users) < len(MODELS) / 2:
            description += f" For {', '.join(users)}."
        define_flag = _DEFINERS.get(spec.kind, flags.DEFINE_string)
        define_flag(name, None, description, flag_values=values)


def define_stop_words(values: flags.FlagValues) -> None:
    description = "A file of words to drop in place of the built-in lists, or none."
    define_path(values, "stop_words", description, several=True)
    description = "A file of words to drop as well, or the words with commas between."
    define_path(values, "extra_stop_words", description, several=True)


def given_stop_words(values: flags.FlagValues) -> dict[str, Any]:
    found = {}
    if values.stop_words:
        found["stop_words"] = [x for f in values.stop_words if f != "none" for x in read_lines(f)]
    for value in values.extra_stop_words or ():
        is_file = os.path.exists(value) or "/" in value or Path(value).suffix in (".txt", ".csv")
        words = read_lines(value) if is_file else value.split(",")
        found.setdefault("extra_stop_words", []).extend(words)
    return found


def all_specs() -> dict[str, Spec]:
    """Where models share a name, the first says what it is."""
    found: dict[str, Spec] = {}
    for model in MODELS.values():
        found |= {name: spec for name, spec in specs(model).items() if name not in found}
    return found


def given(values: flags.FlagValues) -> dict[str, Any]:
    """The model's name, and the settings that have a value."""
    return {"model": values.model} | given_settings(values)


def given_settings(values: flags.FlagValues) -> dict[str, Any]:
    return {name: values[name].value for name in all_specs() if values[name].value is not None}


def make_model(model: str, **params: Any) -> Any:
    if model not in names():
        raise ValueError(f"model must be one of {', '.join(names())}; got {model!r}")
    if foreign := params.keys() - MODELS[model]().get_params().keys():
        raise ValueError(
            f"--{min(foreign)} is not a setting of {model}; drop it, or change --model"
        )
    estimator = MODELS[model](**params)
    estimator.check_settings()
    return estimator


def _import(path: Path) -> None:
    spec = importlib.util.spec_from_file_location(f"medjax_plugin_{path.stem}", path)
    if not (spec and spec.loader):
        raise ValueError(f"--plugin must name a .py file; got {str(path)!r}")
    sys.modules[spec.name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
