"""Score a saved model's predictions and topics on a file."""

from absl import flags

from medjax.cli import common, data_flags
from medjax.cli.evaluation import print_evaluation


def define_flags(values: flags.FlagValues) -> None:
    common.define_model_dir(values)
    data_flags.define(values)
    flags.DEFINE_bool("json", False, "Print one JSON object.", values)
    common.define_min_confidence(values, "Add this confidence to the table of coverage.")


def run(values: flags.FlagValues) -> None:
    print_evaluation(*common.load_with_data(values), values.json, values.min_confidence)
