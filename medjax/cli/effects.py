"""Say how each topic's share goes with a date, a group or a number."""

from absl import flags

from medjax.analysis.shares import effect_columns, prevalence_columns
from medjax.cli import common, data_flags, outputs


def define_flags(values: flags.FlagValues) -> None:
    common.define_model_dir(values)
    data_flags.define(values)
    common.define_by(values, "Required. The names or numbers of columns of covariates.")
    description = "Give each topic's mean share in each group or period of one column instead."
    flags.DEFINE_bool("prevalence", False, description, values)
    outputs.define(values, "the table, in place of CSV on stdout")


def run(values: flags.FlagValues) -> None:
    if not values.by:
        raise ValueError("give --by the columns to set the topics against")
    outputs.check_table(values)
    model, data = common.load_with_data(values, labelled=False)
    table = prevalence_columns if values.prevalence else effect_columns
    columns = table(model, data.documents, data.covariates, common.categories(values, data))
    columns.pop("position", None)
    outputs.write_table(values, [(name, outputs.rounded(x)) for name, x in columns.items()], data)
