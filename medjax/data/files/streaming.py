"""Read a file of text a part at a time, so that memory does not grow with it."""

import csv
from collections.abc import Iterable, Iterator
from pathlib import Path

from medjax.data.dataset import ReadOptions
from medjax.data.files import format_of, grids, read_dataset, read_table
from medjax.data.files.columns import to_dataset
from medjax.data.files.decoding import opened, read_head, stream_lines

PART_CHARACTERS = 2**24


def read_in_parts(path: Path, options: ReadOptions = ReadOptions()) -> Iterator[list[str]]:
    """The texts of a CSV, JSON Lines or plain file. Any other is read whole, as one part."""
    kind = None if path.is_dir() else options.format or format_of(path)
    head = b""
    if kind in ("csv", "jsonl", "lines"):
        with opened(path) as file:
            head = file.read(PART_CHARACTERS)
    if len(head) < PART_CHARACTERS or head.lstrip(b"\xef\xbb\xbf \r\n")[:1] == b"[":
        yield read_dataset(path, options).documents
        return
    opening, encoding = read_head(path, PART_CHARACTERS, options.encoding)
    if kind == "lines" and not options.format and grids.has_header(opening, options):
        kind = "csv"
    with grids.long_fields():
        yield from _texts(path, str(kind), stream_lines(path, encoding), opening, options)


def _texts(
    path: Path, kind: str, lines: Iterable[str], opening: str, options: ReadOptions
) -> Iterator[list[str]]:
    separator = grids.separator_of(opening.split("\n"), options) if kind == "csv" else None
    preamble, source, line = "", None, 1
    for part in _parts(lines, separator):
        if kind == "lines":
            yield [text.rstrip("\n") for text in part if text.strip()]
        elif (text := "".join(part)).strip():
            try:
                table = read_table(kind, preamble + text, options._replace(separator=separator))
                data = to_dataset(table, options, need_labels=False, classes=None)
            except ValueError as error:
                raise ValueError(f"{path}, counting from line {line:,}: {error}") from None
            columns = next(note for note in data.source if note.startswith("text from"))
            if source not in (None, columns):
                raise ValueError(f"{path}: no column is clearly the text; give --text_column")
            if source is None and kind == "csv":
                preamble = "".join(part[: table.lines[0] - 1])
            source = columns
            yield data.documents
        line += len(part)


def _parts(lines: Iterable[str], separator: str | None) -> Iterator[list[str]]:
    """Runs of lines that end where a record does."""
    part, size = list[str](), 0

    def kept() -> Iterator[str]:
        nonlocal size
        for line in lines:
            part.append(line)
            size += len(line)
            yield line

    for _ in csv.reader(kept(), delimiter=separator) if separator else kept():
        if size >= PART_CHARACTERS:
            yield part
            part, size = [], 0
    yield part
