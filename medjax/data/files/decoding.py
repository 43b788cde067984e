"""A file's bytes, and their text."""

import gzip
import io
import re
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

lazy import chardet

from medjax.paths import PathLike, as_path

MAX_BYTES = 2**32
_ENCODINGS = """
utf-8 utf-8-sig utf-16 utf-16-le utf-16-be utf-32
cp874 cp932 cp949 cp950 gb18030 cp1250 cp1251 cp1252 cp1253 cp1254 cp1255 cp1256 cp1257
euc-jp iso8859-2 koi8-r mac-roman
""".split()  # noqa: SIM905
_SURE = 0.2  # chardet's confidence; a few accents or curly quotes stay under it.
_PIECE = 2**24
_MOST_NULS = 10  # in the first 200 characters of a text
_UNDECODED = re.compile("[\udc80-\udcff]")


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
    with opened(path) as file, io.TextIOWrapper(file, encoding, "surrogateescape") as text:
        for number, line in enumerate(text, 1):
            if not line.isascii() and _UNDECODED.search(line):
                raise _not_encoded(path, number, encoding)
            yield line.removeprefix("\ufeff")


def read_text(path: Path, encoding: str | None = None) -> tuple[str, str]:
    """A file's text, with every line ending in \\n, and its encoding."""
    return decode(read_bytes(path), path, encoding)


def read_texts(paths: Sequence[Path], encoding: str | None = None) -> list[tuple[str, str]]:
    """`read_text` for files of one origin. Those too short to judge are judged together."""
    contents = list(map(read_bytes, paths))
    guesses = [(encoding, 1.0) if encoding else _guess(content) for content in contents]
    names = {i: name for i, (name, confidence) in enumerate(guesses) if confidence >= _SURE}
    common, _ = _guess(b"\n".join(x for i, x in enumerate(contents) if i not in names))
    return [decode(contents[i], path, names.get(i, common)) for i, path in enumerate(paths)]


def read_lines(path: PathLike, encoding: str | None = None) -> list[str]:
    """A file's lines, without the spaces round them or the blank lines at its end."""
    text = read_text(as_path(path), encoding)[0].rstrip()
    return [line.strip() for line in text.split("\n")] if text else []


def decode(content: bytes, path: Path, encoding: str | None) -> tuple[str, str]:
    encoding = encoding or _guess(content)[0]
    try:
        text = content.decode(encoding)
    except LookupError:
        raise ValueError(f"unknown encoding {encoding!r}; try utf-8 or cp1252") from None
    except UnicodeDecodeError as error:
        raise _not_encoded(path, len(content[: error.start + 1].splitlines()), encoding) from None
    if text.count("\0", 0, 200) > _MOST_NULS:
        raise ValueError(f"{path} is not {encoding} text; name its --encoding, or its --format")
    text = text.removeprefix("\ufeff")
    return text.replace("\r\n", "\n").replace("\r", "\n"), encoding


def _guess(content: bytes) -> tuple[str, float]:
    """An encoding, and the confidence in it."""
    if content.count(b"\0", 0, 200) <= _MOST_NULS:  # More means UTF-16, UTF-32 or no text.
        if _is_meant_as_utf8(content):
            return "utf-8", 1.0
        # chardet weighs only the start, which may be all ASCII.
        content = b"\n".join(line for line in content.split(b"\n") if not line.isascii())
    found = chardet.detect(
        content, max_bytes=len(content), include_encodings=_ENCODINGS, compat_names=False
    )
    return (found["encoding"] or "utf-8").removesuffix("-sig"), found["confidence"]


def _is_meant_as_utf8(content: bytes) -> bool:
    """One stray byte makes chardet rule UTF-8 out, and then every accent would be garbled."""
    text = content.decode(errors="ignore")
    n_stray = len(content) - len(text.encode())
    return not n_stray or 2 * (len(text) - len(text.encode("ascii", "ignore"))) > n_stray


def _not_encoded(path: Path, line: int, encoding: str) -> ValueError:
    return ValueError(
        f"{path}, line {line}: a byte here is not {encoding}; mend it, or name the file's "
        "--encoding or --format"
    )
