"""Write one HTML page that shows a model's topics, classes and mistakes."""

import logging
from pathlib import Path

from absl import flags

from medjax.cli import common, data_flags
from medjax.report import page, summary

_log = logging.getLogger("medjax")


def define_flags(values: flags.FlagValues) -> None:
    common.define_model_dir(values)
    data_flags.define(values)
    flags.DEFINE_string("out", None, "Required. The HTML file to write.", values, required=True)


def run(values: flags.FlagValues) -> None:
    page.check_replaceable(Path(values.out))
    model, data = common.load_with_data(values)
    data = data._replace(labels=common.model_labels(model, data) or data.labels)
    page.write(Path(values.out), summary.summarise(model, data, Path(values.data).name))
    _log.info("wrote %s; it quotes your documents, so share it as you would them", values.out)
