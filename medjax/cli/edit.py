"""Save a copy of a model with its topics renamed, merged or dropped."""

import logging
import re
from pathlib import Path

from absl import flags

from medjax.cli import common, destination
from medjax.cli.arguments import define_path, whole_numbers
from medjax.data.cells import cell_text, fold_name
from medjax.data.dataset import ReadOptions
from medjax.data.files import naming
from medjax.data.files.formats import read_file
from medjax.data.files.tables import Table
from medjax.estimators import load
from medjax.report import tables

_TOPIC = re.compile(r"(?:topic[ _]?)?(\d+)(?:\.0)?", re.IGNORECASE | re.ASCII)
_LAYOUT = "give it the columns topic and name, as medjax topics --out writes them"
_log = logging.getLogger("medjax")


def define_flags(values: flags.FlagValues) -> None:
    common.define_model_dir(values)
    define_path(values, "out", "The folder to save to.", required=True)
    flags.DEFINE_bool("overwrite", False, "Replace a model that is in --out.", values)
    define_path(values, "names", "A table with the columns topic and name.")
    flags.DEFINE_multi_string("merge", [], "Topics to make one: 3,7. Repeat it for more.", values)
    flags.DEFINE_list("drop", [], "Topics to leave out.", values)


def run(values: flags.FlagValues) -> None:
    if not (values.names or values.merge or values.drop):
        raise ValueError("give --names, --merge or --drop")
    old = load(values.model_dir)
    with naming(values.names):
        names = _read_names(Path(values.names)) if values.names else {}
    before = dict(enumerate(old.topic_names_))
    # An automatic name that came back untouched must not win a merge over a chosen one.
    names = {topic: name for topic, name in names.items() if name != before.get(topic)}
    merged = [whole_numbers("merge", group.split(",")) for group in values.merge]
    model = old.edit(names, merged, whole_numbers("drop", values.drop))
    with destination.claimed(Path(values.out), resume=False, overwrite=values.overwrite):
        model.save(values.out)
    was = {part: topic for topic, group in enumerate(old.fitted_.groups) for part in group}
    rows = [["topic", "was", "name"]]
    for topic, (group, name) in enumerate(
        zip(model.fitted_.groups, model.topic_names_, strict=True)
    ):
        rows.append([str(topic), "+".join(dict.fromkeys(str(was[part]) for part in group)), name])
    print(tables.aligned(rows, ">><"))
    if model.head.has_labels and (merged or values.drop):
        _log.info("its predictions may have changed; score it again with medjax evaluate")


def _read_names(path: Path) -> dict[int, str]:
    """A name that is left empty changes nothing."""
    kind = "csv" if path.suffix.lower() in (".txt", "") else None
    table = read_file(path, ReadOptions(kind, text_column=["name"], label_column="topic"))
    if not isinstance(table, Table):
        raise ValueError(f"it is not a table; {_LAYOUT}")
    columns = dict(zip(map(fold_name, table.names), table.columns, strict=True))
    if {"topic", "name"} <= columns.keys():
        pair = [columns["topic"], columns["name"]]
    elif len(table.columns) == 2:
        pair = table.columns
    else:
        raise ValueError(_LAYOUT)
    names: dict[int, str] = {}
    for line, *cells in zip(table.lines, *pair, strict=True):
        number, name = (cell_text(cell).strip() for cell in cells)
        if not (topic := _TOPIC.fullmatch(number)):
            raise ValueError(f"line {line}: {number[:40]!r} is not a topic's number; {_LAYOUT}")
        if name and names.setdefault(int(topic[1]), name) != name:
            raise ValueError(f"line {line}: topic {topic[1]} has two names; keep one")
    return names
