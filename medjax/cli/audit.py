"""List the labels that may be wrong, the most doubtful first."""

import logging

import numpy as np
from absl import flags

from medjax.analysis.doubts import audit_columns
from medjax.cli import common, data_flags, outputs

_ODD_NUMBER = 0.95  # a doubt
_log = logging.getLogger("medjax")


def define_flags(values: flags.FlagValues) -> None:
    common.define_model_dir(values)
    data_flags.define(values)
    outputs.define(values, "the list, in place of CSV on stdout")


def run(values: flags.FlagValues) -> None:
    outputs.check_table(values)
    model, data = common.load_with_data(values)
    if not data.is_labelled:
        raise ValueError("--data has no labels to audit; name them with --label_column")
    found = audit_columns(model, data.documents, model.head_.from_text(data.labels))
    if model.head.has_numbers:
        listed = np.flatnonzero(found["doubt"] >= _ODD_NUMBER)
        sides = [
            np.array(found["label"])[listed],
            outputs.rounded(np.array(found["suggested"])[listed], 6),
        ]
    else:
        pairs = zip(found["label"], found["suggested"], strict=True)
        listed = np.flatnonzero([label != suggested for label, suggested in pairs])
        sides = [[common.label_text(found[x][i]) for i in listed] for x in ("label", "suggested")]
    rows = found["row"][listed]
    _log.info(f"{len(rows):,} of {len(found['row']):,} labels are in doubt")
    columns = outputs.row_names(data, rows) | dict(zip(("label", "suggested"), sides, strict=True))
    columns["doubt"] = found["doubt"][listed].round(4).tolist()
    if data.texts:
        columns["text"] = [data.texts[row] for row in rows]
    outputs.write_table(values, columns.items(), data)
