"""Bring text to the one form in which words are compared."""

import re
import string

from medjax.data.text import markup
lazy from medjax.data.text import unicode_words

# Each pattern opens with plain characters, which `re` finds many times as fast as a class.
_NEGATION = re.compile(r"n['’]t\b")
_LONGEST_NEGATED = 6  # letters, as in "shouldn't"
# A URL ends at a space, a bracket, a comma, or a script or symbol that follows with no space.
_REST = r"""[^\s<>"`,)\]|\u0e00-\U0010ffff]*+"""
_AFTER_SCHEME = re.compile(f"://{_REST}")
_AFTER_WWW = re.compile(rf"www\.(?<![a-z0-9]www\.){_REST}")
_AFTER_HOST = re.compile(rf"\.(?:com|org|edu|gov|co|ly|io|be|me|gl|uk|de)/{_REST}")
_HOST = string.ascii_lowercase + string.digits + ".-"


def clean(text: str, turkish: bool = False) -> str:
    if "<" in text or "&" in text:
        text = markup.unescaped(markup.without_tags(text))
    return fold(text, turkish)


def fold(text: str, turkish: bool = False) -> str:
    """Without differences of case, of Unicode form, or in characters that are not seen."""
    return text.lower() if text.isascii() and not turkish else unicode_words.fold(text, turkish)


def without_urls(text: str) -> str:
    """Of cleaned text."""
    has_slash = "/" in text
    if has_slash and "://" in text:
        *cut, last = _AFTER_SCHEME.split(text)
        text = " ".join([*map(_without_scheme, cut), last])
    if "." in text and "www." in text:
        text = _AFTER_WWW.sub(" ", text)
    if has_slash:
        *cut, last = _AFTER_HOST.split(text)
        text = " ".join([*(piece.rstrip(_HOST) for piece in cut), last])
    return text


def _without_scheme(text: str) -> str:
    """People type a link straight after a word."""
    if text.endswith(("http", "https")):
        return text.removesuffix("s").removesuffix("http")
    return text.rstrip(string.ascii_lowercase)


def with_negations(text: str) -> str:
    """With "not" for a word such as "isn't", whose halves would be dropped as stop words."""
    if "'" not in text and "’" not in text:
        return text
    pieces, done = [], 0
    for ending in _NEGATION.finditer(text):
        before = text[done : ending.start()]
        kept = before.rstrip(string.ascii_lowercase)
        starts_a_word = not (kept[-1:].isalnum() or kept.endswith("_")) if kept else not done
        is_negation = starts_a_word and 0 < len(before) - len(kept) <= _LONGEST_NEGATED
        pieces.append(kept + "not" if is_negation else before + ending[0])
        done = ending.end()
    return "".join(pieces) + text[done:]
