"""Write one HTML page that shows a model's topics, classes and mistakes."""

import logging
from pathlib import Path

from absl import flags

from medjax.cli import common, data_flags
from medjax.cli.arguments import define_path
from medjax.report import page, summary

_log = logging.getLogger("medjax")


def define_flags(values: flags.FlagValues) -> None:
    common.define_model_dir(values)
    data_flags.define(values)
    define_path(values, "out", "The HTML file to write.", required=True)
    common.define_by(values, "Columns of dates or groups, by which to show the topics.")


def run(values: flags.FlagValues) -> None:
    page.check_replaceable(Path(values.out))
    model, data = common.load_with_data(values)
    data = data._replace(labels=common.model_labels(model, data) or data.labels)
    title = ", ".join(Path(path).name for path in values.data)
    page.write(values.out, summary.summarise(model, data, title, common.categories(values, data)))
    _log.info("wrote %s; it quotes your documents, so share it as you would them", values.out)
