"""Read formats that hold word counts: LIBSVM, lda-c, UCI bag-of-words and SciPy's .npz."""

import io
import re
import zipfile
from array import array

import numpy as np
from scipy import sparse

from medjax.corpus import as_counts
from medjax.data.dataset import Dataset, Layout, WordCounts
from medjax.data.labels.cells import Cell

MAX_SIDE = 10**8  # documents or words that a file may declare
_FIRST_PAIR = re.compile(r"(?<![^\s,])[^\s:,]+:")
_PAIRS = re.compile(r"(?:\d{1,18}:[^\s:]++\s*+)*+")
_QUERY_ID = re.compile(r"(?<!\S)qid:\S+\s*")
_NUMERIC_LINE = re.compile(r"[-+\d.,e ]*?(?:(?<!\S)(?:\d++|qid):[\d.e+-]++\s*+)*+")
_LIBSVM_EXAMPLE = "3,7 12:1 40:2"


def read_libsvm(
    text: str, words: list[str] | None, first_index: int | None = None, usual: int | None = None
) -> Dataset:
    """Lines of `label[,label...] feature:count ...`.

    The first of the `words` is feature `first_index`. If that is None, the file must show it, or
    else `usual` is taken.
    """
    numbers, labels, counts, used = _read_pairs(text)
    if words is not None and first_index is None:
        first_index = _first_index(text, used, len(words), usual)
    cells: list[Cell] = list(labels)
    if all(len(row) <= 1 for row in labels):
        cells = ["".join(row) for row in labels]
    named = WordCounts(counts, _names(used, words, first_index or 0))
    source = (f"words numbered from {first_index}",) * (words is not None)
    return Dataset(
        named, cells, source=source, rows=numbers, layout=Layout(first_index=first_index)
    )


def read_ldac(text: str, words: list[str] | None) -> Dataset:
    """Lines of `number-of-terms term:count ...`, with terms numbered from 0."""
    numbers, sizes, counts, used = _read_pairs(text)
    for number, size, found in zip(numbers, sizes, np.diff(counts.indptr), strict=True):
        if len(size) != 1 or not size[0].isdecimal() or int(size[0]) < found:
            raise ValueError(f"line {number}: not lda-c, like '2 0:1 40:2'")
    return Dataset(WordCounts(counts, _names(used, words, 0)), [""] * len(numbers), rows=numbers)


def is_libsvm(lines: list[str]) -> bool:
    pairs = [line.partition("#")[0] for line in lines]
    return any(":" in line for line in pairs) and all(map(_NUMERIC_LINE.fullmatch, pairs))


def is_ldac(lines: list[str]) -> bool:
    """Whether each line opens with its own number of pairs, which is then no label."""
    sizes = [line.count(":") for line in lines]
    agree = all(line.split()[0] == str(size) for line, size in zip(lines, sizes, strict=True))
    return len(lines) > 2 and max(sizes) > 1 and agree and is_libsvm(lines)


def _read_pairs(text: str) -> tuple[list[int], list[tuple[str, ...]], sparse.csr_array, np.ndarray]:
    """The documents' row numbers, their labels and their counts, and each column's feature."""
    rows: list[int] = []
    labels: list[tuple[str, ...]] = []
    features, values, ends, n_comments = array("q"), array("d"), [0], 0
    for number, whole in enumerate(text.split("\n"), 1):
        line = whole.partition("#")[0].strip()
        if (whole.strip() and not line) or (number == 1 and line == "Data"):  # as LSHTC's open
            n_comments += 1
            continue
        if not line and whole != " ":  # scikit-learn writes a space for no labels and no words.
            continue
        line = _QUERY_ID.sub("", line) if "qid:" in line else line
        first = _FIRST_PAIR.search(line)
        start = first.start() if first else len(line)
        row = tuple(label.strip() for label in line[:start].split(",") if label.strip())
        fields = line[start:].replace(":", " ").split()
        try:
            if not _PAIRS.fullmatch(line, start) or any(len(label.split()) > 1 for label in row):
                raise ValueError
            features.extend(map(int, fields[::2]))
            values.extend(map(float, fields[1::2]))
        except ValueError:
            raise ValueError(f"line {number}: not LIBSVM, like {_LIBSVM_EXAMPLE!r}") from None
        rows.append(number - n_comments)
        labels.append(row)
        ends.append(len(features))
    used, columns = np.unique(np.array(features, np.int64), return_inverse=True)
    counts = sparse.csr_array((np.array(values), columns, ends), shape=(len(labels), len(used)))
    return rows, labels, as_counts(counts), used


def _first_index(text: str, used: np.ndarray, n_words: int, usual: int | None) -> int:
    if 0 in used or "# Column indices are zero-based" in text[:1000]:
        return 0
    if not used.size or used[-1] >= n_words or "# Column indices are one-based" in text[:1000]:
        return 1
    if usual is None:
        raise ValueError(
            "it does not show whether its words are numbered from 0, as by scikit-learn, or from "
            "1; give --first_index=0 or --first_index=1"
        )
    return usual


def read_uci(text: str, words: list[str] | None) -> WordCounts:
    """Three lines that give D, V and the number of entries, then `document word count`, from 1."""
    head = text.split(maxsplit=3)
    if len(head) < 4 or not all(size.isdecimal() for size in head[:3]):
        raise ValueError("a UCI file opens with its numbers of documents, words and entries")
    n_docs, n_words, n_entries = map(int, head[:3])
    triples = read_triples(head[3], first_line=text.count("\n", 0, len(text) - len(head[3])) + 1)
    if len(triples) != n_entries:
        raise ValueError(f"it promises {n_entries:,} entries but holds {len(triples):,}")
    counts = triples_to_counts(triples, (n_docs, n_words))
    used = np.unique(counts.indices)
    return WordCounts(counts[:, used], _names(used + 1, words, 1))


def read_triples(text: str, first_line: int = 1) -> np.ndarray:
    """[entries, 3] from lines of `document word count`."""
    if broken := re.search(r"(?m)^(?![ \t]*(\d{1,18}[ \t]+\d{1,18}[ \t]+\d{1,18}[ \t]*)?$)", text):
        line = first_line + text.count("\n", 0, broken.start())
        raise ValueError(f"line {line}: not three whole numbers, `document word count`")
    return np.fromstring(text, np.int64, sep=" ").reshape(-1, 3)


def triples_to_counts(triples: np.ndarray, shape: tuple[int, int]) -> sparse.csr_array:
    if max(shape) > MAX_SIDE:
        raise ValueError(
            f"it declares {max(shape):,} documents or words; the limit is {MAX_SIDE:,}"
        )
    docs, words, values = triples.T
    if ((triples[:, :2] < 1) | (triples[:, :2] > shape)).any():
        raise ValueError(f"documents must be numbered 1 to {shape[0]}, and words 1 to {shape[1]}")
    return as_counts(sparse.coo_array((values, (docs - 1, words - 1)), shape=shape))


def read_npz(content: bytes, words: list[str] | None) -> sparse.csr_array | WordCounts:
    try:
        matrix = sparse.load_npz(io.BytesIO(content))
    except ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile:
        raise ValueError("it is not a matrix saved by scipy.sparse.save_npz") from None
    counts = as_counts(matrix)
    if words is not None and len(words) != counts.shape[1]:
        raise ValueError(f"it has {counts.shape[1]:,} columns, but there are {len(words):,} words")
    return counts if words is None else WordCounts(counts, words)


def _names(numbers: np.ndarray, words: list[str] | None, first: int) -> list[str]:
    if words is None:
        return list(map(str, numbers.tolist()))
    if numbers.size and not first <= numbers[0] <= numbers[-1] < first + len(words):
        raise ValueError(
            f"its words are numbered {numbers[0]} to {numbers[-1]}, but the vocabulary's lines "
            f"{first} to {first + len(words) - 1}"
        )
    return [words[number - first] for number in numbers]
