"""Read word vectors from a GloVe, word2vec, fastText or NumPy file, keeping only those wanted."""

import itertools
import re
import statistics
import zipfile
from collections.abc import Callable, Container, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from medjax.data.files.decoding import opened, read_head, stream_lines
from medjax.data.text.cleaning import fold
from medjax.paths import PathLike, as_path

MAX_SIZE = 10_000  # numbers in a vector
_SAMPLE = 30  # lines, which show the size
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", re.IGNORECASE)
_CELL = re.compile(r"[^ \t\n]+")  # Other spaces, such as U+00A0, are inside words.
_cells = _CELL.findall
_BLOCK = 2**20
# A word, and a way to its vector. Most are never wanted, and parsing is what takes the time.
type Entries = Iterable[tuple[str, Callable[[], Any]]]


def read_vectors(path: PathLike, wanted: Container[str]) -> dict[str, np.ndarray]:
    """A name that ends in .bin is word2vec's binary form, .npz is NumPy's, and any other text."""
    path = as_path(path)
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix == ".zip":
        raise ValueError(f"{path} is an archive; unpack it, and name one file of vectors")
    entries = {".bin": _binary, ".npz": _arrays}.get(suffix, _text)(path)
    return select(entries, wanted, str(path))


def select(entries: Entries, wanted: Container[str], source: str) -> dict[str, np.ndarray]:
    """Each word's first vector; failing that, the first of the word in another case or form."""
    exact: dict[str, np.ndarray] = {}
    folded: dict[str, np.ndarray] = {}
    for word, fetch in entries:
        for found, name in ((exact, word), (folded, fold(word))):
            if name in wanted and not (name in exact or name in found):
                if (vector := fetch()) is None:
                    break
                found[name] = np.array(vector, np.float32)
                if not np.isfinite(found[name]).all():
                    raise ValueError(f"{source}: the vector of {word!r} is not finite")
    if not (vectors := folded | exact):
        raise ValueError(f"{source} has a vector for none of the model's words")
    shape, *others = {vector.shape for vector in vectors.values()}
    if others or len(shape) != 1 or not 1 <= shape[0] <= MAX_SIZE:
        raise ValueError(f"{source}: the vectors must be of one size, from 1 to {MAX_SIZE:,}")
    return vectors


def by_row(words: Any, rows: Any, source: str) -> Entries:
    if np.ndim(rows) != 2 or len(words) != len(rows):
        raise ValueError(f"{source} must have a row of numbers for each of {len(words):,} words")
    return ((str(word), partial(rows.__getitem__, row)) for row, word in enumerate(words))


def _text(path: Path) -> Iterator:
    """A line is a word and its numbers. A title, or word2vec's line of two sizes, is skipped."""
    numbered = enumerate(stream_lines(path, read_head(path, _BLOCK)[1]), 1)
    lines = ((number, line) for number, line in numbered if not line.isspace())
    opening = list(itertools.islice(lines, _SAMPLE))
    sizes = [
        len(list(itertools.takewhile(_NUMBER.fullmatch, _cells(line)[:0:-1])))
        for _, line in opening
    ]
    if not (size := max(statistics.multimode(sizes), default=0)):
        raise ValueError(
            f"{path} is not word vectors: each line must be a word and its numbers, with spaces or "
            "tabs between them and decimal points; name word2vec's binary form .bin"
        )

    def parse(number: int, line: str) -> np.ndarray | None:
        cells = _cells(line)[1:]
        try:
            if len(cells) > size and not _NUMBER.fullmatch(cells[0]):
                return None  # A phrase that starts with the word.
            return np.array(cells, float).reshape(size)
        except ValueError:
            raise ValueError(f"{path}, line {number}: not a word and {size} numbers") from None

    def is_title(entry: tuple[int, str]) -> bool:
        """A row with one bad number is not."""
        cells = _cells(entry[1])
        is_sizes = len(cells) == 2 and all(map(str.isdecimal, cells))
        return is_sizes or sum(map(bool, map(_NUMBER.fullmatch, cells[1:]))) < max(size - 1, 1)

    for number, line in itertools.chain(itertools.dropwhile(is_title, opening), lines):
        yield _CELL.search(line)[0], partial(parse, number, line)  # type: ignore[index]


def _binary(path: Path) -> Iterator:
    """A line of the two sizes, and then each word, a space and its little-endian float32s."""
    with opened(path) as file:
        sizes = file.readline(50).split()
        if len(sizes) != 2 or not all(map(bytes.isdigit, sizes)) or int(sizes[1]) > MAX_SIZE:
            raise ValueError(f"{path} is not in word2vec's binary form; for fastText use its .vec")
        n_words, size = map(int, sizes)
        block, start = b"", 0
        for _ in range(n_words):
            if len(block) - start < _BLOCK:
                block, start = block[start:] + file.read(4 * _BLOCK), 0
            end = block.find(b" ", start)
            if end < 0 or end + 1 + 4 * size > len(block):
                raise ValueError(f"{path} ends before its {n_words:,} words do; copy it again")
            # word2vec cuts long words at a byte, even inside a character.
            word = block[start:end].strip().decode(errors="replace")
            yield word, partial(np.frombuffer, block, "<f4", size, end + 1)
            start = end + 1 + 4 * size


def _arrays(path: Path) -> Entries:
    try:
        with opened(path) as file, np.load(file, allow_pickle=False) as arrays:
            words, rows = arrays["words"].astype(str), arrays["vectors"]
    except KeyError, ValueError, TypeError, EOFError, zipfile.BadZipFile:
        raise ValueError(f"{path} must hold two plain arrays, words and vectors") from None
    return by_row(words, rows, str(path))
