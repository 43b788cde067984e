"""Documents' tokens in order, with the ends of their sentences."""

import itertools
import re
from collections.abc import Iterable

import numpy as np

from medjax.corpus import Sequences
from medjax.data.dataset import WordCounts
from medjax.data.documents import Documents, Vocabulary, classify
from medjax.data.text.counting import Stream
from medjax.data.text.tokenizer import Tokenizer

_SENTENCE_END = re.compile(r"(?<=[.!?…؟।])\s|(?<=[。！？])|\n\r?\n")


def read_sequences(x: Documents, vocabulary: Vocabulary) -> Sequences | None:
    """The words of `x` that `vocabulary` knows, in order; None for counts, which have no order.

    A sentence of a text ends at a full stop, a question or exclamation mark or an empty line. A
    token list is one sentence.
    """
    form, documents = classify(x)
    if isinstance(x, WordCounts) and x.sequences:
        words, found = list(x.words), x.sequences
    elif form == "tokens" and vocabulary.words is not None:
        words, tokens, ends = Stream.of(documents)
        found = Sequences(tokens, ends, ends)
    elif form == "texts" and vocabulary.tokenizer:
        texts = [_sentences(text, vocabulary.tokenizer) for text in documents]
        words, tokens, ends = Stream.of(itertools.chain.from_iterable(texts))
        found = Sequences(tokens, ends[np.cumsum([0, *map(len, texts)])], ends)
    else:
        return None
    return found.renumbered(vocabulary.known_columns(words))


def _sentences(text: str, tokenizer: Tokenizer) -> list[Iterable[str]]:
    if "<" in text and not tokenizer.function:  # A full stop inside a tag ends nothing.
        text = tokenizer.clean(text)
    return list(map(tokenizer.split, _SENTENCE_END.split(text)))
