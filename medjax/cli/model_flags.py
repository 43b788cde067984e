"""The flags that set up a model, made from the estimators' settings. The experiments share them."""

import importlib.util
import os
import sys
from collections.abc import Container, Iterable
from pathlib import Path
from typing import Any

from absl import flags

from medjax.cli.arguments import define_path
from medjax.data.files.decoding import read_lines
from medjax.estimators import MODELS
from medjax.estimators.base import TopicModel
from medjax.estimators.declaration import describe, describe_default, trainable
from medjax.estimators.inputs import Covariates
from medjax.estimators.preparation import check_settings
from medjax.estimators.settings import Setting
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


def define(values: flags.FlagValues) -> None:
    flags.DEFINE_string("model", "medlda", f"One of {', '.join(trainable())}.", values)
    define_settings(values)


def define_settings(values: flags.FlagValues, leave_out: Container[str] = ()) -> None:
    for name, setting in flag_settings().items():
        if name not in leave_out:
            define_flag = _DEFINERS.get(setting.kind, flags.DEFINE_string)
            define_flag(name, None, _help(name, setting), flag_values=values)


def _help(name: str, setting: Setting) -> str:
    declared = {model: MODELS[model].declared_settings.get(name) for model in trainable()}
    users = {model: describe_default(each) for model, each in declared.items() if each}
    text = describe(setting)
    if len(users) < len(declared) / 2:
        text += f" For {', '.join(users)}."
    if len(defaults := set(users.values())) == 1 and defaults != {"None"}:
        text += f" Left out: {defaults.pop()}."
    return text


def define_covariates(values: flags.FlagValues) -> None:
    description = f"The names or numbers of columns of covariates. For {_reading_covariates()}."
    flags.DEFINE_list("covariate_columns", None, description, values)


def check_covariates(values: flags.FlagValues, models: Iterable[TopicModel]) -> None:
    """Refuse columns that none of the models would read."""
    if values.covariate_columns and not any(Covariates in model.inputs for model in models):
        raise ValueError(f"--covariate_columns needs one of these models: {_reading_covariates()}")


def _reading_covariates() -> str:
    return ", ".join(name for name in trainable() if Covariates in MODELS[name].inputs)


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


def flag_settings() -> dict[str, Setting]:
    """Those of every model. Where several share a name, MedLDA or else the first describes it."""
    found: dict[str, Setting] = {}
    for model in ("medlda", *trainable()):
        for name, setting in MODELS[model].declared_settings.items():
            if setting.is_flag:
                found.setdefault(name, setting)
    return found


def given(values: flags.FlagValues) -> dict[str, Any]:
    """The model's name, and the settings that have a value."""
    return {"model": values.model} | given_settings(values)


def given_settings(values: flags.FlagValues) -> dict[str, Any]:
    return {name: values[name].value for name in flag_settings() if values[name].value is not None}


def make_model(model: str, **params: Any) -> TopicModel:
    if model not in trainable():
        raise ValueError(f"model must be one of {', '.join(trainable())}; got {model!r}")
    if foreign := params.keys() - MODELS[model].declared_settings.keys():
        raise ValueError(
            f"--{min(foreign)} is not a setting of {model}; drop it, or change --model"
        )
    estimator = MODELS[model](**params)
    check_settings(estimator)
    return estimator


def _import(path: Path) -> None:
    spec = importlib.util.spec_from_file_location(f"medjax_plugin_{path.stem}", path)
    if not (spec and spec.loader):
        raise ValueError(f"--plugin must name a .py file; got {str(path)!r}")
    sys.modules[spec.name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
