"""The words of models and checkpoints in format versions 1 and 2.

Such a model goes on splitting text as it did in training, less the bugs that lost words: that is
edition 2. A checkpoint has a topic for each token, and so needs the very same ones: edition 1.
"""

import html
import re
import unicodedata

lazy import rjieba

from medjax.data.text import markup

LATER_STOP_LISTS = ("arabic", "japanese", "thai", "turkish")
_TAG = re.compile(r"</?[a-z][a-z0-9]{0,15}(?:\s[^<>=]{0,200}=[^<>]{0,2000})?\s?/?>")
_LONG_REFERENCE = re.compile(r"&#\d{9,}")
_CHINESE_RUN = re.compile("[\u3400-\u4dbf\u4e00-\u9fff]+")
_UNSEEN = re.compile("[\xad\u2060\ufeff]")  # the soft hyphen, and the word joiners


class _WordCharacters(dict[int, int]):
    """A `str.translate` table that blanks all but letters, their marks and digits."""

    def __missing__(self, code: int) -> int:
        self[code] = code if unicodedata.category(chr(code))[0] in "LMN" else ord(" ")
        return self[code]


_WORD_CHARACTERS = _WordCharacters()


def clean(text: str, mended: bool) -> str:
    if "<" in text:
        text = _TAG.sub(
            lambda tag: tag[0] if mended and not markup.TAG.fullmatch(tag[0]) else " ", text.lower()
        )
    if mended:
        text = _UNSEEN.sub("", markup.unescaped(text))
    elif "&" in text:
        text = html.unescape(_LONG_REFERENCE.sub(" ", text))
    return unicodedata.normalize("NFKC", text).lower()


def split(text: str, mended: bool) -> list[str]:
    if text.isascii():
        return text.translate(_WORD_CHARACTERS).split()
    text = _CHINESE_RUN.sub(lambda run: f" {' '.join(rjieba.cut(run[0]))} ", text)
    words = text.translate(_WORD_CHARACTERS).split()
    return list(map(_from_first_letter, words)) if mended else words


def _from_first_letter(word: str) -> str:
    """What is left of an emoji must not take the next word with it."""
    return next((word[i:] for i, x in enumerate(word) if x.isalnum()), word)
