"""A file's bytes, and their text."""

import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import charset_normalizer

MAX_BYTES = 2**32
# Given every encoding to choose from, the detector reads most cp1252 as cp1250.
_ENCODINGS = ["utf_8", "utf_16", "cp1252", "gb18030"]
_PIECE = 2**24


def read_bytes(path: Path) -> bytes:
    """The content of a file, unpacked if its name ends in .gz."""
    too_large = ValueError(f"{path} holds over {MAX_BYTES / 2**30:g} GiB, the limit; split it")
    if path.stat().st_size > MAX_BYTES:
        raise too_large
    if path.suffix.lower() != ".gz":
        return path.read_bytes()
    pieces: list[bytes] = []
    with opened(path) as file:
        while piece := file.read(_PIECE):
            pieces.append(piece)
            if file.tell() > MAX_BYTES:
                raise too_large
    return b"".join(pieces)


@contextmanager
def opened(path: Path) -> Iterator[Any]:
    """A file's bytes as a stream, unpacked if its name ends in .gz."""
    try:
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
            yield file
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise ValueError(f"{path} is not a whole gzip file ({error}); copy it again") from None


def read_head(path: Path, size: int, encoding: str | None = None) -> tuple[str, str]:
    """The text of the whole lines in a file's first bytes, and its encoding."""
    with opened(path) as file:
        head = file.read(size)
    if len(head) == size:  # A newline has a second byte in little-endian UTF-16.
        head = head[: max(head.rfind(b"\n"), head.rfind(b"\r")) + 1 + (head[:2] == b"\xff\xfe")]
    return decode(head, path, encoding)


def stream_lines(path: Path, encoding: str) -> Iterator[str]:
    """A file's lines, each with its \\n, in memory that does not grow with them."""
    try:
        with (
            opened(path) as file,
            io.TextIOWrapper(file, encoding.replace("ascii", "utf-8")) as text,
        ):
            yield text.readline().removeprefix("\ufeff") or "\n"
            yield from text
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not {encoding} throughout; name its --encoding") from None


def read_text(path: Path, encoding: str | None = None) -> tuple[str, str]:
    """A file's text, with every line ending in \\n, and its encoding."""
    return decode(read_bytes(path), path, encoding)


def decode(content: bytes, path: Path, encoding: str | None) -> tuple[str, str]:
    if encoding is None:
        matches = charset_normalizer.from_bytes(content, threshold=10, cp_isolation=_ENCODINGS)
        # Bytes are not valid UTF-8 by chance, however odd the text looks to the detector.
        match = max(matches, key=lambda match: "utf_8" in match.could_be_from_charset, default=None)
        if match is None:
            raise ValueError(
                f"{path} is not text in UTF-8, UTF-16, cp1252 or GB18030; name its --encoding, "
                "or its --format"
            )
        encoding = match.encoding
    try:
        text = content.decode(encoding)
    except LookupError:
        raise ValueError(f"unknown encoding {encoding!r}; try utf-8 or cp1252") from None
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise ValueError(f"{path}, line {line}: not {encoding}; name another --encoding") from None
    if text.count("\0", 0, 200) > 10:  # A binary file, or UTF-16 without its mark.
        raise ValueError(f"{path} is not {encoding} text; name its --encoding, or its --format")
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    return text, encoding.replace("_", "-")


def read_lines(path: str | Path, encoding: str | None = None) -> list[str]:
    """A file's lines, without the spaces round them or the blank lines at its end."""
    text = read_text(Path(path), encoding)[0].rstrip()
    return [line.strip() for line in text.split("\n")] if text else []
