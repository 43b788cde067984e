"""Tell a file's format, from its name and its first lines, and read it by that."""

import re
from pathlib import Path

from medjax.data.dataset import Dataset, Layout, ReadOptions
from medjax.data.files import count_files, delimited, lines, records
from medjax.data.files.decoding import read_bytes, read_lines, read_text
from medjax.data.files.headers import HEAD, Hints
from medjax.data.files.tables import Table
lazy from medjax.data.files.workbooks import read_workbook

FORMATS = {
    "csv": (".csv", ".tsv", ".tab"),
    "xlsx": (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"),
    "jsonl": (".jsonl", ".ndjson", ".json"),
    "parquet": (".parquet", ".pq"),
    "lines": (".txt",),
    "fasttext": (".ft", ".fasttext"),
    "libsvm": (".libsvm", ".svm", ".svmlight"),
    "ldac": (".ldac", ".lda-c"),
    "uci": (),  # named docword.*
    "npz": (".npz",),
}
_BINARY = ("xlsx", "parquet", "npz")
_OPENING = 2**20  # characters
_FASTTEXT_START = re.compile(r"__label__[^\s,;|]+ ")


def format_by_name(path: Path) -> str | None:
    name = path.name.lower().removesuffix(".gz")
    if name.startswith("docword."):
        return "uci"
    return next((kind for kind, suffixes in FORMATS.items() if name.endswith(suffixes)), None)


def format_of_text(path: Path, text: str, options: ReadOptions, hints: Hints) -> str:
    """`.txt`, `.dat` and no ending at all may be anything, so there the first lines decide."""
    kind, opening = options.format or format_by_name(path), text[:_OPENING]
    whole_lines = opening if len(opening) == len(text) else opening.rpartition("\n")[0]
    head = [line for line in whole_lines.split("\n") if line.strip()][:HEAD]
    is_open = kind is None or (kind == "lines" and not options.format)
    if (is_open or kind == "libsvm") and count_files.is_ldac(head):
        return "ldac"
    if kind == "csv" and not options.format and _FASTTEXT_START.match(text):
        return "fasttext"
    if kind and not is_open:
        return kind
    if lines.is_fasttext(head):
        return "fasttext"
    if count_files.is_libsvm(head):
        return "libsvm"
    if head and all(line.startswith('{"') for line in head):
        return "jsonl"
    if delimited.is_table(f"{whole_lines}\n", options.separator, hints):
        return "csv"
    if kind or not head:
        return "lines"
    if options.text_column or all("\t" in line.strip() for line in head):
        return "csv"
    raise ValueError(f"its name does not show its format; give --format one of {list(FORMATS)}")


def read_file(path: Path, options: ReadOptions, trained: Layout = Layout()) -> Table | Dataset:
    """A table, or else documents whose labels are still cells."""
    path.stat()  # A missing file is the first thing to say.
    if options.format and options.format not in FORMATS:
        raise ValueError(f"the format must be one of {list(FORMATS)}; got {options.format!r}")
    kind, hints = options.format or format_by_name(path), Hints.of(path, options, trained)
    source: tuple[str, ...] = (str(kind),)
    if kind not in _BINARY:
        text, encoding = read_text(path, options.encoding)
        kind = format_of_text(path, text, options, hints)
        source = (kind, encoding)
    found: Table | Dataset
    match kind:
        case "csv":
            found = delimited.read_delimited(text, options.separator, hints)
        case "xlsx":
            found = read_workbook(read_bytes(path), options.sheet, hints)
        case "jsonl":
            found = records.read_json(text)
        case "parquet":
            found = records.read_parquet(read_bytes(path))
        case "lines":
            found = lines.read_plain(text, line_hints(options, hints), bool(options.labels_file))
        case "fasttext":
            found = lines.read_fasttext(text)
        case "libsvm":
            words = _words(path, options)
            found = count_files.read_libsvm(text, words, options.first_index, trained.first_index)
        case "ldac":
            found = count_files.read_ldac(text, _words(path, options))
        case "uci":
            counts = count_files.read_uci(text, _words(path, options))
            found = Dataset(counts, [""] * counts.shape[0])
        case _:
            matrix = count_files.read_npz(read_bytes(path), _words(path, options))
            found = Dataset(matrix, [""] * matrix.shape[0])
    return found._replace(source=source + found.source)


def line_hints(options: ReadOptions, hints: Hints) -> Hints:
    """With `--format=lines`, every line is a document unless `--header` says otherwise."""
    return hints._replace(line=options.header or "none") if options.format else hints


def _words(path: Path, options: ReadOptions) -> list[str] | None:
    """The vocabulary that was named, or the one that UCI or gensim put beside the file."""
    name = path.name.removesuffix(".gz")
    is_uci = name.startswith("docword.")
    beside = path.with_name(name.replace("docword.", "vocab.", 1) if is_uci else f"{name}.vocab")
    if options.vocabulary_file or beside.is_file():
        return read_lines(options.vocabulary_file or beside, options.encoding)
    return None
