"""Read word vectors from a GloVe or word2vec text file."""

from __future__ import annotations

from collections.abc import Container
from pathlib import Path

import numpy as np

from medjax.data.decoding import read_lines


def read_vectors(path: str | Path, wanted: Container[str]) -> dict[str, np.ndarray]:
    """A line is a word and its numbers; word2vec's first line, of two sizes, is skipped."""
    lines = [(number, line) for number, line in enumerate(read_lines(path), 1) if line]
    if lines and all(map(str.isdecimal, lines[0][1].split())) and len(lines[0][1].split()) == 2:
        lines = lines[1:]
    size, vectors = len(lines[0][1].split()) - 1 if lines else 0, {}
    for number, line in lines:
        if (word := line.split(maxsplit=1)[0]) in wanted and word not in vectors:
            numbers = line.split()[1:]
            try:
                if len(numbers) <= size:  # A longer line is a phrase that starts with the word.
                    vectors[word] = np.array(numbers, float).reshape(size)
            except ValueError:
                raise ValueError(f"{path}, line {number}: not a word and {size} numbers") from None
    if not (vectors and size):
        raise ValueError(
            f"{path} has a vector for none of the model's words; give a GloVe text file"
        )
    return vectors
