"""Read a file of text a part at a time, so that memory does not grow with it."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from medjax.data.dataset import Dataset, Layout, ReadOptions
from medjax.data.files import columns, delimited, headers, naming, read_dataset
from medjax.data.files.decoding import opened, read_head, stream_lines
from medjax.data.files.delimited import Dialect
from medjax.data.files.formats import format_by_name, format_of_text, line_hints
from medjax.data.files.headers import Hints, Record
from medjax.data.files.lines import read_plain
from medjax.data.files.records import read_json
from medjax.data.files.tables import Table

PART_CHARACTERS = 2**24
_STREAMED = ("csv", "jsonl", "lines")


def read_in_parts(
    path: Path, options: ReadOptions = ReadOptions(), layout: Layout = Layout()
) -> Iterator[Dataset]:
    """The texts of a CSV, JSON Lines or plain file. Any other is read whole, as one part.

    Only the parts' documents and layouts are meant to be used. `layout` is an earlier file's.
    """
    options, head = options._replace(label_separator="none"), b""
    if not path.is_dir() and (options.format or format_by_name(path)) in (*_STREAMED, None):
        with opened(path) as file:
            head = file.read(PART_CHARACTERS)
    if len(head) == PART_CHARACTERS and head.lstrip(b"\xef\xbb\xbf \r\n")[:1] != b"[":
        opening, encoding = read_head(path, PART_CHARACTERS, options.encoding)
        hints = Hints.of(path, options, layout)
        with naming(path), delimited.long_fields():
            kind = format_of_text(path, opening, options, hints)
            if kind in _STREAMED:
                lines = stream_lines(path, encoding)
                yield from _datasets(kind, lines, opening, options, hints, layout)
                return
    yield read_dataset(path, options, trained=layout)


def _datasets(
    kind: str,
    lines: Iterable[str],
    opening: str,
    options: ReadOptions,
    hints: Hints,
    layout: Layout,
) -> Iterator[Dataset]:
    dialect = delimited.dialect_of(opening, options.separator, hints) if kind == "csv" else None
    hints = line_hints(options, hints) if kind == "lines" else hints
    first: Table | None = None
    line = 1
    for part in _parts(lines, dialect):
        text = "".join(part)
        if kind == "lines":
            yield read_plain(text, hints if line == 1 else Hints(line="none"), keep_blanks=False)
        elif text.strip():
            try:
                table = _table(text, dialect, hints, first) if dialect else read_json(text)
                first = first or table
                if table.lines:
                    choice = columns.choose(table, options, layout, need_labels=False)
                    data = columns.extract(table, choice, options)
                    layout = data.layout._replace(text_was_named=True)
                    yield data
            except ValueError as error:
                raise ValueError(f"{hints.file}, counting from line {line:,}: {error}") from None
        line += len(part)


def _table(text: str, dialect: Dialect, hints: Hints, first: Table | None) -> Table:
    """A later part is read under the first part's names."""
    records = delimited.read_records(text, dialect)
    if first and first.has_header:
        names = ["" if first.is_unnamed(i) else name for i, name in enumerate(first.names)]
        records.insert(0, Record(0, 0, names + [""] * (len(records[0].cells) - len(names))))
    if first:
        hints = Hints(hints.file, "0" if first.has_header else "none")
    return headers.to_table(records, hints, dialect.separator)


def _parts(lines: Iterable[str], dialect: Dialect | None) -> Iterator[list[str]]:
    """Runs of lines that end where a record does."""
    part, size = list[str](), 0

    def kept() -> Iterator[str]:
        nonlocal size
        for line in lines:
            part.append(line)
            size += len(line)
            yield line

    for _ in dialect.reader(kept()) if dialect else kept():
        if size >= PART_CHARACTERS:
            yield part
            part, size = [], 0
    yield part
