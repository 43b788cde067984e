"""The flags that set up a model, made from the estimators' settings. The experiments share them."""

import importlib.util
import sys
from collections.abc import Container
from pathlib import Path
from typing import Any

from absl import flags

from medjax.estimators import MODELS
from medjax.estimators.learner import Learner
from medjax.estimators.settings import Spec, specs

_DEFINERS: dict[type, Any] = {
    float: flags.DEFINE_float,
    int: flags.DEFINE_integer,
    bool: flags.DEFINE_bool,
}


def load_plugins(values: flags.FlagValues, arguments: list[str]) -> None:
    """Run each --plugin now, since the models that it defines bring flags of their own."""
    flags.DEFINE_multi_string("plugin", [], "A Python file that defines a model of yours.", values)
    arguments = values.read_flags_from_files(arguments)
    for argument, following in zip(arguments, [*arguments[1:], ""], strict=False):
        name, _, path = argument.partition("=")
        if name == "--plugin":
            _import(Path(path or following))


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
