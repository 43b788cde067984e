"""Read formats that hold word counts: LIBSVM, UCI bag-of-words and SciPy's .npz."""

import io
import re
import zipfile
from array import array
from typing import Any

import numpy as np
from scipy import sparse

from medjax.corpus import as_counts
from medjax.data.dataset import WordCounts

MAX_SIDE = 10**8  # documents or words that a file may declare
_FIRST_PAIR = re.compile(r"(?<![^\s,])[^\s:,]+:")
_PAIRS = re.compile(r"(?:\d{1,18}:[^\s:]++\s*+)*+")
_LIBSVM_EXAMPLE = "3,7 12:1 40:2"


def read_libsvm(text: str, words: list[str] | None) -> tuple[WordCounts, list[Any]]:
    """Lines of `label[,label...] feature:count ...`. Feature n is line n of the vocabulary."""
    labels: list[list[str]] = []
    features, values, ends = array("q"), array("d"), [0]
    for number, line in enumerate(text.split("\n"), 1):
        line = line.partition("#")[0].strip()
        if not line or (number == 1 and line == "Data"):  # LSHTC's files may open with that.
            continue
        first = _FIRST_PAIR.search(line)
        start = first.start() if first else len(line)
        row = [label.strip() for label in line[:start].split(",") if label.strip()]
        fields = line[start:].replace(":", " ").split()
        try:
            if not _PAIRS.fullmatch(line, start) or any(len(label.split()) > 1 for label in row):
                raise ValueError
            features.extend(map(int, fields[::2]))
            values.extend(map(float, fields[1::2]))
        except ValueError:
            raise ValueError(f"line {number}: not LIBSVM, like {_LIBSVM_EXAMPLE!r}") from None
        labels.append(row)
        ends.append(len(features))
    used, columns = np.unique(np.array(features, np.int64), return_inverse=True)
    counts = sparse.csr_array((np.array(values), columns, ends), shape=(len(labels), len(used)))
    named = WordCounts(as_counts(counts), _names(used, words))
    if any(len(row) > 1 for row in labels):
        return named, list(labels)
    return named, [row[0] if row else None for row in labels]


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
    return WordCounts(counts[:, used], _names(used + 1, words))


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


def _names(numbers: np.ndarray, words: list[str] | None) -> list[str]:
    if words is None:
        return list(map(str, numbers.tolist()))
    if numbers.size and not 1 <= numbers[0] <= numbers[-1] <= len(words):
        raise ValueError(
            f"its words are numbered {numbers[0]} to {numbers[-1]}, but the vocabulary's lines "
            f"1 to {len(words)}"
        )
    return [words[number - 1] for number in numbers]
