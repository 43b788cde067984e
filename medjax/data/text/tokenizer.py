"""Split raw text into words."""

import dataclasses
import re
import unicodedata
from collections.abc import Callable, Hashable, Iterable, Mapping
from itertools import batched

from medjax.data.text import cleaning, early_editions, stop_words
lazy from medjax.data.text import unicode_words

EDITION = 3
PIECE = "‹"  # Opens a token of one or two characters. No word can hold it.
# Chinese, Japanese, Thai, Lao, Burmese and Khmer, which put no spaces between words.
_UNSPACED = re.compile(
    "[\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff]"
)
# What ends C++ and Notepad++; and after a single letter, C# and A+.
_SIGN = re.compile(
    r"(\+(?<=[a-z]\+)\+(?![+a-z])"
    r"|\+(?<=[a-z]\+)(?<![a-z0-9]..)(?![+a-z0-9])"
    r"|#(?<=[a-z]#)(?<![a-z0-9]..)(?![#a-z]))"
)
_ALPHANUMERIC = bytes(code if chr(code).isalnum() else ord(" ") for code in range(256))
# Also lower-cases, and puts ! for each character on which a rule may act.
_PLAIN = bytes(ord("!") if x in b"<&/'+#" else _ALPHANUMERIC.lower()[x] for x in range(256))


@dataclasses.dataclass(frozen=True)
class Tokenizer:
    """Removes HTML and URLs, folds case, and splits text into words and emoji.

    Saved models depend on these rules, so a change to them needs a new `edition`.

    Attributes:
        stop_words: the words to drop; None until training chooses lists for its languages.
        pattern: a regular expression for a token of the cleaned text, in place of the splitting.
        function: the user's own tokeniser, in place of the cleaning and the splitting.
        phrases: whether neighbouring words that belong together also count as one, `new_york`.
        characters: whether text without spaces also counts each character and pair of them.
        edition: of the rules; see `early_editions`.
        turkish: whether I is the capital of ı. None marks a tokeniser that has seen no text yet,
            and whose stop words are still as the user typed them.
        extra_stop_words: more words to drop. Training moves them into `stop_words`.
    """

    stop_words: frozenset[str] | None = None
    pattern: str | None = None
    function: Callable[[str], Iterable[str]] | None = None
    phrases: bool = False
    characters: bool = False
    edition: int = EDITION
    turkish: bool | None = None
    extra_stop_words: frozenset[str] = frozenset()

    @property
    def splitting_rules(self) -> Hashable:
        """All that `split` depends on."""
        return self.function, self.pattern, self.edition, bool(self.turkish)

    def split(self, text: str) -> Iterable[str]:
        """Every token of a text, before `keeps`."""
        if self.function:
            tokens = self.function(text)
            if isinstance(tokens, str):
                raise TypeError("the tokenizer must return a list of words, not a string")
            return tokens
        if self.pattern:
            return [match[0] for match in re.finditer(self.pattern, self.clean(text)) if match[0]]
        if self.edition < EDITION:
            return early_editions.split(cleaning.with_negations(self.clean(text)), self.edition > 1)
        if text.isascii() and not self.turkish:
            # Most short texts hold nothing for the rules below, and two passes show that.
            marked = text.encode().translate(_PLAIN).decode()
            if "!" not in marked and "www " not in marked:
                return marked.split()
        text = cleaning.with_negations(cleaning.without_urls(self.clean(text)))
        if "+" not in text and "#" not in text:
            return _words(text)
        first, *rest = _SIGN.split(text)
        words = _words(first)
        for sign, piece in batched(rest, 2, strict=True):
            words[-1] += sign
            words += _words(piece)
        return words

    def clean(self, text: str) -> str:
        if self.edition < EDITION:
            return early_editions.clean(text, self.edition > 1)
        return cleaning.clean(text, bool(self.turkish))

    def keeps(self, token: str) -> bool:
        """False for stop words and, under the built-in rules, numbers and single ASCII letters."""
        trivial = token.isdigit() or (len(token) == 1 and token.isascii())
        trivial |= unicodedata.category(token[:1] or " ")[0] == "M"  # A mark with no letter.
        is_built_in = not (self.pattern or self.function)
        return not (trivial and is_built_in) and token not in (self.stop_words or ())

    def pieces(self, text: str) -> list[str]:
        """Each character and pair of characters, in the stretches of a script without spaces."""
        if text.isascii() or not _UNSPACED.search(text := self.clean(text)):
            return []
        text = text if self.edition < EDITION else cleaning.without_urls(text)
        return [
            f"{PIECE}{run[start : start + size]}›"
            for run in filter(_UNSPACED.search, text.split())
            for size in (1, 2)
            for start in range(len(run) - size + 1)
        ]

    def with_stop_words(self, frequencies: Callable[[], Mapping[str, int]]) -> Tokenizer:
        """With the user's entries cleaned as text is, or our lists for a corpus of these words."""
        if self.stop_words is None:
            later = early_editions.LATER_STOP_LISTS if self.edition < EDITION else ()
            chosen = stop_words.for_corpus(frequencies(), without=later)
        else:
            chosen = self._tokens_of(self.stop_words)
        chosen |= self._tokens_of(self.extra_stop_words)
        return dataclasses.replace(self, stop_words=chosen, extra_stop_words=frozenset())

    def _tokens_of(self, entries: frozenset[str]) -> frozenset[str]:
        if self.function:  # It decides the form of its words.
            return entries
        if self.edition < EDITION:
            return frozenset(map(str.lower, entries))
        # A word that the segmenter cuts when it stands alone may be whole in a sentence.
        return frozenset(self.clean(entry).strip() for entry in entries).union(
            *map(self.split, entries)
        )


def _words(text: str) -> list[str]:
    if text.isascii():
        return text.encode().translate(_ALPHANUMERIC).decode().split()
    return unicode_words.split(text)
