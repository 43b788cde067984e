"""Count the words, phrases and characters of documents."""

import contextlib
import dataclasses
import itertools
from array import array
from collections import Counter, defaultdict
from collections.abc import Container, Hashable, Iterable, Iterator
from contextvars import ContextVar
from typing import NamedTuple

import numpy as np
from scipy import sparse

from medjax.arrays.processes import ProcessGroup
from medjax.corpus import Sequences
from medjax.data.dataset import WordCounts
from medjax.data.text.tokenizer import Tokenizer

_TURKISH_SHARE = 0.015  # of the characters are ı; in Turkish it is about 0.04
_PHRASE_MIN_COUNT = 5
_PHRASE_MIN_LIFT = 4  # times as often as chance


class Stream(NamedTuple):
    """All documents' tokens end to end, numbered so that each distinct word is judged once."""

    words: list[str]
    tokens: np.ndarray
    ends: np.ndarray  # from 0, then where each document stops

    @classmethod
    def of(cls, documents: Iterable[Iterable[str]]) -> Stream:
        numbers: defaultdict[str, int] = defaultdict(itertools.count().__next__)
        tokens, ends = array("i"), [0]
        for document in documents:
            tokens.extend(map(numbers.__getitem__, document))
            ends.append(len(tokens))
        if not all(isinstance(word, str) for word in numbers):
            raise TypeError("tokens must be strings")
        return cls(list(map(str, numbers)), np.array(tokens, np.int32), np.array(ends))

    def counts(self, kept: np.ndarray | None = None) -> WordCounts:
        """The counts of every word, or of those that `kept` marks."""
        words, tokens, ends = self
        if kept is not None:
            places = np.flatnonzero(kept[tokens])
            words = list(itertools.compress(words, kept))
            tokens = (np.cumsum(kept, dtype=np.int32) - 1)[tokens[places]]
            ends = np.searchsorted(places, ends)
        arrays = (np.ones(len(tokens), np.int32), tokens.copy(), ends.astype(np.int32))
        counts = sparse.csr_array(arrays, shape=(len(ends) - 1, len(words)))
        counts.sum_duplicates()
        return WordCounts(counts, words, Sequences(tokens, ends))


_streams: ContextVar[dict[Hashable, Stream] | None] = ContextVar("streams", default=None)


@contextlib.contextmanager
def splitting_once() -> Iterator[None]:
    """Within this block, a list of texts is split only once by the same rules."""
    with _streams.set({}):
        yield


def split_texts(texts: list[str], tokenizer: Tokenizer) -> Stream:
    """Every token, with none dropped."""
    if (streams := _streams.get()) is None:
        return Stream.of(map(tokenizer.split, texts))
    key = tokenizer.splitting_rules, *texts
    if key not in streams:
        streams[key] = Stream.of(map(tokenizer.split, texts))
    return streams[key]


def count_pairs(stream: Stream, min_df: int) -> sparse.csr_array:
    """[documents, pairs]: any two neighbouring tokens, stop words too, that so many have."""
    n_docs = len(stream.ends) - 1
    docs = np.repeat(np.arange(n_docs), np.diff(stream.ends))
    inside = docs[:-1] == docs[1:]
    keys = stream.tokens[:-1].astype(np.int64) * len(stream.words) + stream.tokens[1:]
    pairs, columns = np.unique(keys[inside], return_inverse=True)
    cells = np.ones(len(columns), np.int32), (docs[1:][inside], columns)
    counts = sparse.csr_array(cells, (n_docs, len(pairs)))
    return counts[:, np.flatnonzero(np.bincount(counts.indices) >= min_df)]


def count_texts(
    texts: list[str],
    tokenizer: Tokenizer,
    known: Container[str] | None = None,
    group: ProcessGroup = ProcessGroup(),
) -> tuple[WordCounts, Tokenizer, Stream]:
    """Also return the tokeniser, with its open choices made, and the tokens with none dropped.

    Phrases and characters are found afresh in training; afterwards they are the `known` ones.
    """
    is_open = tokenizer.turkish is None
    if is_open:
        n_dotless, size = group.sum([sum(text.count("ı") for text in texts), sum(map(len, texts))])
        tokenizer = dataclasses.replace(tokenizer, turkish=bool(n_dotless > _TURKISH_SHARE * size))
    stream = split_texts(texts, tokenizer)

    def frequencies() -> Counter[str]:
        totals = np.bincount(stream.tokens, minlength=len(stream.words)).tolist()
        first, *others = group.gather_json(dict(zip(stream.words, totals, strict=True)))
        return sum(map(Counter, others), Counter(first))

    tokenizer = tokenizer.with_stop_words(frequencies) if is_open else tokenizer
    kept = np.fromiter(map(tokenizer.keeps, stream.words), bool, len(stream.words))
    found = [stream.counts(kept)]
    if tokenizer.phrases:
        found.append(_count_phrases(stream, kept, known))
    if tokenizer.characters and (parts := Stream.of(map(tokenizer.pieces, texts))).words:
        found.append(parts.counts(np.array([not known or part in known for part in parts.words])))
    if len(found) == 1:
        return found[0], tokenizer, stream
    counts = sparse.hstack([part.counts for part in found], format="csr")
    words = [word for part in found for word in part.words]
    return WordCounts(counts, words, found[0].sequences), tokenizer, stream


def _count_phrases(stream: Stream, kept: np.ndarray, known: Container[str] | None) -> WordCounts:
    words, tokens, ends = stream
    opens = kept[tokens]
    opens[:-1] &= opens[1:]
    opens[ends[ends > 0] - 1] = False
    places = np.flatnonzero(opens)
    codes = tokens[places].astype(np.int64) * len(words) + tokens[places + 1]
    codes, pairs, together = np.unique(codes, return_inverse=True, return_counts=True)
    firsts, seconds = np.divmod(codes, max(len(words), 1))
    wanted = np.ones(len(codes), bool)
    if known is None:
        totals = np.bincount(tokens).astype(np.float64)
        by_chance = totals[firsts] * totals[seconds] / max(len(tokens), 1)
        wanted = (together >= _PHRASE_MIN_COUNT) & (together >= _PHRASE_MIN_LIFT * by_chance)
    names = [""] * len(codes)
    for pair in np.flatnonzero(wanted):
        names[pair] = f"{words[firsts[pair]]}_{words[seconds[pair]]}"
        wanted[pair] = known is None or names[pair] in known
    return Stream(names, pairs, np.searchsorted(places, ends)).counts(wanted)
