"""Split raw text into words."""

import html
import re
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass

lazy import rjieba

_TAG = re.compile(r"</?[a-z][a-z0-9]{0,15}(?:\s[^<>=]{0,200}=[^<>]{0,2000})?\s?/?>")
_LONG_REFERENCE = re.compile(r"&#\d{9,}")  # html.unescape refuses thousands of digits.
_CHINESE_RUN = re.compile("[\u3400-\u4dbf\u4e00-\u9fff]+")
# Chinese, Japanese, Thai, Lao, Burmese and Khmer, which put no spaces between words.
_UNSPACED = re.compile(
    "[\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff]"
)
PIECE = "‹"  # Opens a token of one or two characters. No word can hold it.
# Each ends in "n't", which becomes "not"; the rest would be dropped as a stop word.
_NEGATED = re.compile(r"\b[a-z]{1,6}n['’]t\b")


class _WordCharacters(dict[int, int]):
    """A `str.translate` table that blanks all but letters, their marks and digits."""

    def __missing__(self, code: int) -> int:
        self[code] = code if unicodedata.category(chr(code))[0] in "LMN" else ord(" ")
        return self[code]


_WORD_CHARACTERS = _WordCharacters()


@dataclass(frozen=True)
class Tokenizer:
    """Lower-cases, removes HTML, splits at anything but letters and digits, and segments Chinese.

    Saved models depend on these rules, so a change to them needs a new field that switches it on.

    Attributes:
        stop_words: the words to drop; None until training chooses lists for its languages.
        pattern: a regular expression for a token of the cleaned text, in place of the splitting.
        function: the user's own tokeniser, in place of the cleaning and the splitting.
        phrases: whether neighbouring words that belong together also count as one, `new_york`.
        characters: whether text without spaces also counts each character and pair of them.
    """

    stop_words: frozenset[str] | None = None
    pattern: str | None = None
    function: Callable[[str], Iterable[str]] | None = None
    phrases: bool = False
    characters: bool = False

    def split(self, text: str) -> Iterable[str]:
        """Every token of a text, before `keeps`."""
        if self.function:
            tokens = self.function(text)
            if isinstance(tokens, str):
                raise TypeError("the tokenizer must return a list of words, not a string")
            return tokens
        text = _clean(text)
        if self.pattern:
            return [match[0] for match in re.finditer(self.pattern, text) if match[0]]
        if "n't" in text or "n’t" in text:
            text = _NEGATED.sub("not", text)
        if not text.isascii():
            text = _CHINESE_RUN.sub(_segment, text)
        return text.translate(_WORD_CHARACTERS).split()

    def keeps(self, token: str) -> bool:
        """False for stop words and, under the built-in rules, numbers and single ASCII letters."""
        trivial = token.isdigit() or (len(token) == 1 and token.isascii())
        trivial |= unicodedata.category(token[:1] or " ")[0] == "M"  # What is left of an emoji.
        is_built_in = not (self.pattern or self.function)
        return not (trivial and is_built_in) and token not in (self.stop_words or ())


def pieces(text: str) -> list[str]:
    """Each character and pair of characters, in the stretches of a script without spaces."""
    if text.isascii():
        return []
    runs = filter(_UNSPACED.search, _clean(text).split())
    return [
        f"{PIECE}{run[start : start + size]}›"
        for run in runs
        for size in (1, 2)
        for start in range(len(run) - size + 1)
    ]


def _clean(text: str) -> str:
    if "<" in text:
        text = _TAG.sub(" ", text.lower())
    if "&" in text:
        text = html.unescape(_LONG_REFERENCE.sub(" ", text))
    return unicodedata.normalize("NFKC", text).lower()


def _segment(run: re.Match[str]) -> str:
    return f" {' '.join(rjieba.cut(run[0]))} "
