"""The one reader: work out a file's format, and hand it to the code for that format."""

from collections.abc import Collection
from pathlib import Path

from medjax.data.dataset import Dataset, ReadOptions
from medjax.data.files import count_files, grids, records
from medjax.data.files.columns import Table, to_dataset
from medjax.data.files.decoding import read_bytes, read_lines, read_text
from medjax.data.labels.cells import read_labels

FORMATS = {
    "csv": (".csv", ".tsv", ".tab"),
    "xlsx": (".xlsx", ".xlsm", ".xls", ".ods"),
    "jsonl": (".jsonl", ".ndjson", ".json"),
    "parquet": (".parquet",),
    "lines": (".txt",),
    "libsvm": (".libsvm", ".svm", ".svmlight"),
    "uci": (),  # named docword.*
    "npz": (".npz",),
}
_BINARY = ("xlsx", "parquet", "npz")
_CLUTTER = {"thumbs.db", "desktop.ini", "__macosx"}


def read_dataset(
    path: str | Path,
    options: ReadOptions = ReadOptions(),
    need_labels: bool = False,
    classes: Collection[str] | None = None,
) -> Dataset:
    """Read documents, with any labels and ids, from a file or from a folder for each class.

    Args:
        path: the file or folder.
        options: what should not be worked out from it.
        need_labels: whether it is an error to find none.
        classes: the labels of the model that it is for, which help to split cells of several.
    """
    path = Path(path)
    try:
        if path.is_dir():
            data = _read_folder(path, options.encoding)
        else:
            in_table = need_labels and not options.labels_file
            data = _read_file(path, options, in_table, classes)
        if options.labels_file:
            data = _with_labels(data, options, classes)
        if not data.labels:
            raise ValueError("it holds no documents")
        if options.covariate_columns and not data.covariates:
            raise ValueError("it has no columns; put the texts and covariates in one table")
        if need_labels and not data.is_labelled:
            raise ValueError("it has no labels; fill a column with them, or give --labels_file")
    except ValueError as error:
        message = str(error)
        if message.startswith(str(path)):
            raise
        raise ValueError(f"{path}{',' if message[:4] == 'line' else ':'} {message}") from None
    return data


def read_table(kind: str, text: str, options: ReadOptions) -> Table:
    return grids.read_delimited(text, options) if kind == "csv" else records.read_json(text)


def read_any_table(path: Path, label_column: str) -> Table:
    """A workbook or delimited file whose header names `label_column`."""
    options = ReadOptions(label_column=label_column)
    if format_of(path) == "xlsx":
        return grids.read_workbook(read_bytes(path), options)
    return grids.read_delimited(read_text(path)[0], options)


def format_of(path: Path) -> str:
    name = path.name.lower().removesuffix(".gz")
    if name.startswith("docword."):
        return "uci"
    for format_name, suffixes in FORMATS.items():
        if name.endswith(suffixes):
            return format_name
    raise ValueError(f"its name does not show its format; give --format one of {list(FORMATS)}")


def _read_file(
    path: Path, options: ReadOptions, need_labels: bool, classes: Collection[str] | None
) -> Dataset:
    path.stat()  # A missing file is the first thing to say.
    kind = options.format or format_of(path)
    if kind not in FORMATS:
        raise ValueError(f"the format must be one of {list(FORMATS)}; got {kind!r}")
    text, encoding = ("", "") if kind in _BINARY else read_text(path, options.encoding)
    if kind == "lines" and not options.format and grids.has_header(text, options):
        kind = "csv"
    source = (kind, encoding) if encoding else (kind,)
    match kind:
        case "lines":
            # Beside a file of labels, a blank line is an empty document that keeps its place.
            lines = text.rstrip().split("\n")
            texts = [line for line in lines if line.strip() or options.labels_file]
            return Dataset(texts, [None] * len(texts), None, source)
        case "libsvm":
            return Dataset(*count_files.read_libsvm(text, _words(path, options)), None, source)
        case "uci":
            counts = count_files.read_uci(text, _words(path, options))
            return Dataset(counts, [None] * counts.shape[0], None, source)
        case "npz":
            matrix = count_files.read_npz(read_bytes(path), _words(path, options))
            return Dataset(matrix, [None] * matrix.shape[0], None, source)
        case "csv" | "jsonl":
            table = read_table(kind, text, options)
        case "xlsx":
            table = grids.read_workbook(read_bytes(path), options)
        case _:
            table = records.read_parquet(read_bytes(path))
    return to_dataset(table._replace(source=source + table.source), options, need_labels, classes)


def _words(path: Path, options: ReadOptions) -> list[str] | None:
    """The vocabulary that was named, or the vocab.NAME.txt beside a docword.NAME.txt."""
    beside = path.with_name(path.name.removesuffix(".gz").replace("docword.", "vocab.", 1))
    if options.vocabulary_file or (path.name.startswith("docword.") and beside.is_file()):
        return read_lines(options.vocabulary_file or beside, options.encoding)
    return None


def _with_labels(data: Dataset, options: ReadOptions, classes: Collection[str] | None) -> Dataset:
    cells = read_lines(options.labels_file or "", options.encoding)
    if len(cells) != len(data.labels):
        raise ValueError(
            f"it holds {len(data.labels):,} documents, but {options.labels_file} has "
            f"{len(cells):,} lines; give a line for each, with no header"
        )
    labels, _ = read_labels(cells, options.label_separator, plural=True, classes=classes)
    return data._replace(labels=labels, source=(*data.source, f"labels from {options.labels_file}"))


def _read_folder(folder: Path, encoding: str | None) -> Dataset:
    """Each file is a document, labelled by the subfolder that it is under, if any."""
    names = sorted(file.relative_to(folder) for file in folder.rglob("*") if file.is_file())
    names = [
        name
        for name in names
        if not any(part.startswith(".") or part.lower() in _CLUTTER for part in name.parts)
    ]
    for name in names:
        if name.name.lower().removesuffix(".gz").endswith(FORMATS["csv"] + FORMATS["jsonl"]):
            raise ValueError(f"{name} is a table, not one document; name that file, not its folder")
    files = [read_text(folder / name, encoding) for name in names]
    return Dataset(
        [text for text, _ in files],
        [name.parts[0] if len(name.parts) > 1 else None for name in names],
        [name.as_posix() for name in names],
        ("a folder for each class", " and ".join(sorted({used for _, used in files}))),
    )
