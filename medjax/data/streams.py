"""Documents that come a part at a time: their vocabulary, and their counts in a random order."""

import contextlib
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import sparse

from medjax.arrays.digests import digest, row_hashes
from medjax.data.documents import Documents, Limits, Vocabulary
from medjax.data.text.tokenizer import Tokenizer


class Survey(NamedTuple):
    vocabulary: Vocabulary
    first_counts: sparse.csr_array  # of the first part that has words
    n_docs: int  # in all the parts
    n_tokens: int
    n_parts: int
    fingerprint: str  # of their counts


def survey(parts: Iterable[Documents], tokenizer: Tokenizer, limits: Limits) -> Survey:
    """Read each part once. The first that has words settles the tokeniser's open choices."""
    frequencies, totals = Counter[str](), Counter[str]()
    first, used, n_docs, n_parts, fingerprint = None, None, 0, 0, ""
    for part in parts:
        vocabulary, (counts, *_) = Vocabulary.learn(part, used or tokenizer, Limits(1))
        if vocabulary.words is None:
            raise ValueError("fit_stream takes texts or token lists; give matrices to partial_fit")
        if first is None and counts.nnz:
            first, used = part, vocabulary.tokenizer
        for tally, table in ((frequencies, counts > 0), (totals, counts)):
            tally.update(dict(zip(vocabulary.words, table.sum(axis=0).tolist(), strict=True)))
        n_docs, n_parts = n_docs + counts.shape[0], n_parts + 1
        fingerprint = digest([fingerprint, row_hashes(counts)])
    if first is None:
        raise ValueError("every document is empty: there are no words to train on")
    words = sorted(frequencies)
    in_order = np.array([frequencies[word] for word in words])
    words = [words[i] for i in limits.keep(in_order, n_docs, totals.total(), used)]
    vocabulary = Vocabulary(words, np.ones(len(words), bool), used)
    n_tokens = sum(totals[word] for word in words)
    return Survey(
        vocabulary, vocabulary.count(first).counts, n_docs, n_tokens, n_parts, fingerprint
    )


@contextlib.contextmanager
def shuffled(
    parts: Iterable[sparse.csr_array], n_parts: int, seed: int
) -> Iterator[Callable[[], Iterator[sparse.csr_array]]]:
    """Deal the rows at random into as many temporary files; gives a function that reads those."""
    rng = np.random.default_rng(seed)
    with tempfile.TemporaryDirectory(prefix="medjax-") as folder:
        paths = [Path(folder, str(number)) for number in range(n_parts)]
        for counts in parts:
            owners, n_words = rng.integers(n_parts, size=counts.shape[0]), counts.shape[1]
            for number in np.unique(owners):
                rows = counts[owners == number]
                with paths[number].open("ab") as file:
                    for array in (rows.data, rows.indices, rows.indptr):
                        np.save(file, array)
        yield lambda: (_read_rows(path, n_words) for path in paths if path.exists())


def _read_rows(path: Path, n_words: int) -> sparse.csr_array:
    pieces = []
    with path.open("rb") as file:
        while file.peek(1):
            values, columns, bounds = (np.load(file) for _ in range(3))
            pieces.append(sparse.csr_array((values, columns, bounds), (len(bounds) - 1, n_words)))
    return sparse.vstack(pieces, format="csr")
