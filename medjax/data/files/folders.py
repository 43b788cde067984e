"""Read a folder: of documents, with a subfolder for each class, or of one table's parts."""

import re
from pathlib import Path
from urllib.parse import unquote

from medjax.data.dataset import Dataset
from medjax.data.files.decoding import read_texts
from medjax.data.files.formats import format_by_name
from medjax.data.files.tables import Table

_CLUTTER = {"thumbs.db", "desktop.ini", "__macosx"}
_SPARKS_OWN = ("_SUCCESS", "_temporary", "_metadata", "_common_metadata", "_committed", "_started")
_SPLIT_NAME = re.compile(r"(?<![a-z])(test|val|valid|validation|dev)(?![a-z])")
_NO_PARTITION = "__HIVE_DEFAULT_PARTITION__"


def files_in(folder: Path) -> list[Path]:
    """In order of name, without those that are hidden or that a program keeps for itself."""
    return [
        file
        for file in sorted(folder.rglob("*"))
        if file.is_file() and not any(map(_is_clutter, file.relative_to(folder).parts))
    ]


def are_parts(folder: Path, files: list[Path]) -> bool:
    """Whether the files are one table, as Spark, Dask and Arrow save it. Refuse other tables."""
    kinds = [format_by_name(file) for file in files]
    tables = [
        x
        for x, kind in zip(files, kinds, strict=True)
        if kind in ("csv", "jsonl", "parquet", "xlsx")
    ]
    if (folder / "_delta_log").exists():
        raise ValueError("it is a Delta table, whose files hold deleted rows too; export it first")
    if files and (len(tables) == len(files) or (folder / "_SUCCESS").exists()):
        names = [file.relative_to(folder).as_posix().lower() for file in files]
        are_splits = any(_SPLIT_NAME.search(name) for name in names if "=" not in name)
        are_numbered = all(re.match(r"part[-._]?\d", file.name) for file in files)
        if (are_numbered or set(kinds) == {"parquet"}) and not are_splits:
            return True
    if tables:
        name = tables[0].relative_to(folder)
        raise ValueError(f"{name} is a table, not one document; name that file, not its folder")
    return False


def with_partitions(table: Table, file: Path) -> Table:
    """With a column for each folder called `name=value` in the part's relative path."""
    pairs = [part.partition("=") for part in file.parent.parts if "=" in part]
    found = {unquote(name): unquote(value).replace(_NO_PARTITION, "") for name, _, value in pairs}
    new = [name for name in found if name not in table.names]
    cells = [[found[name]] * len(table.lines) for name in new]
    return table._replace(names=table.names + new, columns=table.columns + cells)


def read_documents(folder: Path, files: list[Path], encoding: str | None) -> Dataset:
    """Each file is a document, labelled by the subfolder that it is under, if any."""
    names, texts = [file.relative_to(folder) for file in files], read_texts(files, encoding)
    return Dataset(
        [text for text, _ in texts],
        [name.parts[0] if len(name.parts) > 1 else "" for name in names],
        [name.as_posix() for name in names],
        ("a folder for each class", " and ".join(sorted({used for _, used in texts}))),
    )


def _is_clutter(name: str) -> bool:
    return name.startswith((".", *_SPARKS_OWN)) or name.lower() in _CLUTTER
