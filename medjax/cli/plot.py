"""Draw a topic's words, a map of topics, topics over time, effects or confusions."""

from pathlib import Path
from typing import Any

from absl import flags
lazy import matplotlib
lazy from matplotlib import pyplot

from medjax.analysis import plots
from medjax.analysis.shares import effect_columns
from medjax.cli import common, data_flags, outputs
from medjax.cli.arguments import define_path, whole_numbers
from medjax.estimators import load

_NEEDS = {
    "words": ("topics",),
    "map": (),
    "over_time": ("data", "by"),
    "effects": ("data", "by"),
    "confusion": ("data",),
}


def define_flags(values: flags.FlagValues) -> None:
    common.define_model_dir(values)
    flags.DEFINE_enum("kind", "map", list(_NEEDS), f"One of {', '.join(_NEEDS)}.", values)
    define_path(values, "out", "A .png, .svg or .pdf file.", required=True)
    flags.DEFINE_bool("overwrite", False, "Replace a file that is at --out.", values)
    flags.DEFINE_list("topics", [], "For words, one topic; for over_time, any.", values)
    flags.DEFINE_string("term", None, "For effects, the term to show, if not the first.", values)
    data_flags.define(values, required=False)
    common.define_by(values, "For over_time, one column; for effects, any.")


def run(values: flags.FlagValues) -> None:
    outputs.check_plot(Path(values.out), "--out", values.overwrite)
    if lacking := [name for name in _NEEDS[values.kind] if not values[name].value]:
        raise ValueError(f"--kind={values.kind} needs --{lacking[0]}")
    matplotlib.use("agg")
    figure = _draw(values, whole_numbers("topics", values.topics)).figure
    outputs.write_plot(Path(values.out), figure)
    pyplot.close(figure)


def _draw(values: flags.FlagValues, topics: list[int]) -> Any:
    if values.kind == "map":
        return plots.plot_map(load(values.model_dir))
    if values.kind == "words":
        if len(topics) > 1:
            raise ValueError("--kind=words shows one topic; give --topics one number")
        return plots.plot_words(load(values.model_dir), topics[0])
    model, data = common.load_with_data(values, labelled=values.kind == "confusion")
    if values.kind == "confusion":
        return plots.plot_confusion(model, data.documents, model.head_.from_text(data.labels))
    arguments, categories = (
        (model, data.documents, data.covariates),
        common.categories(values, data),
    )
    if values.kind == "effects":
        return plots.plot_effects(effect_columns(*arguments, categories), values.term)
    return plots.plot_over_time(*arguments, topics or None, categories)
