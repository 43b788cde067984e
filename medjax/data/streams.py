"""Learn the vocabulary of documents that come a part at a time."""

from collections import Counter
from collections.abc import Iterable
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
    fingerprint: str  # of their counts


def survey(parts: Iterable[Documents], tokenizer: Tokenizer, limits: Limits) -> Survey:
    """Read each part once. The first that has words settles the tokeniser's open choices."""
    frequencies, totals = Counter[str](), Counter[str]()
    first, used, n_docs, fingerprint = None, None, 0, ""
    for part in parts:
        vocabulary, (counts, *_) = Vocabulary.learn(part, used or tokenizer, Limits(1))
        if vocabulary.words is None:
            raise ValueError("fit_stream takes texts or token lists; give matrices to partial_fit")
        if first is None and counts.nnz:
            first, used = part, vocabulary.tokenizer
        for tally, table in ((frequencies, counts > 0), (totals, counts)):
            tally.update(dict(zip(vocabulary.words, table.sum(axis=0).tolist(), strict=True)))
        n_docs += counts.shape[0]
        fingerprint = digest([fingerprint, row_hashes(counts)])
    if first is None:
        raise ValueError("every document is empty: there are no words to train on")
    words = sorted(frequencies)
    in_order = np.array([frequencies[word] for word in words])
    words = [words[i] for i in limits.keep(in_order, n_docs, totals.total(), used)]
    vocabulary = Vocabulary(words, np.ones(len(words), bool), used)
    n_tokens = sum(totals[word] for word in words)
    return Survey(vocabulary, vocabulary.count(first).counts, n_docs, n_tokens, fingerprint)
