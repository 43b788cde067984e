"""Find where the sentences of texts end."""

import itertools
import re
from collections.abc import Iterable

import numpy as np

from medjax.corpus import Sequences
from medjax.data.documents import Documents, Vocabulary, classify
from medjax.data.text.counting import Stream
from medjax.data.text.tokenizer import Tokenizer

_SENTENCE_END = re.compile(r"(?<=[.!?…؟।])\s|(?<=[。！？])|\n\r?\n")


def read_sentences(x: Documents, vocabulary: Vocabulary) -> Sequences | None:
    """The words of texts that `vocabulary` knows, in order; None unless `x` is texts.

    A sentence ends at a full stop, a question or exclamation mark or an empty line.
    """
    form, documents = classify(x)
    if form != "texts" or not vocabulary.tokenizer:
        return None
    texts = [_sentences(text, vocabulary.tokenizer) for text in documents]
    words, tokens, ends = Stream.of(itertools.chain.from_iterable(texts))
    found = Sequences(tokens, ends[np.cumsum([0, *map(len, texts)])], ends)
    return found.renumbered(vocabulary.known_columns(words))


def _sentences(text: str, tokenizer: Tokenizer) -> list[Iterable[str]]:
    if "<" in text and not tokenizer.function:  # A full stop inside a tag ends nothing.
        text = tokenizer.clean(text)
    return list(map(tokenizer.split, _SENTENCE_END.split(text)))
