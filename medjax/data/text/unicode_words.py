"""Fold and split text that is not all ASCII, by Unicode's rules for case and for word breaks."""

import unicodedata
from functools import partial

import regex
lazy import rjieba
lazy from icu4py.breakers import WordBreaker

_ASCII = bytes(range(128))
# NFKC would make letters of the first few, and join them to the word before.
_BREAKS = regex.compile("[™℠ℹⓂ©®\u200b\u20e3]")
_IGNORABLE = regex.compile(r"[\p{Default_Ignorable_Code_Point}\p{Emoji_Modifier}]")
# An emoji's joiners and a flag's tags are part of it; its skin tone is not.
_IGNORED = regex.compile(
    _IGNORABLE.pattern
    + r"(?<!\u200d(?=\p{Extended_Pictographic})|\U0001f3f4[\U000e0020-\U000e007f]{1,8})"
)
_MARK = regex.compile(r"[\p{Mn}\u0640]")
# Arabic's and Hebrew's vowels, Arabic's stretching, the dot that İ leaves, and Russian's stress.
_OPTIONAL_MARKS = regex.compile(
    _MARK.pattern + r"(?<=[\u0591-\u05c7\u0610-\u061a\u0640\u064b-\u065f\u0670\u06d6-\u06ed]"
    r"|i\u0307|\p{Cyrillic}\u0301)"
)
_FINAL_SIGMA = regex.compile(r"σ(?<=\p{L}σ)(?!\p{L})")
_UNSPACED = regex.compile(
    r"[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]+"
)
_KANA = regex.compile(r"[\p{Hiragana}\p{Katakana}]")
_ONLY_HAN = regex.compile(r"\p{Han}+")
_TOKEN = regex.compile(
    r"""
    [\p{L}\p{N}] [\p{L}\p{M}\p{N}]*+
    (?: [·'"׳״] (?<= l·(?=l) | \p{Cyrillic}'(?=\p{Cyrillic}) | \p{Hebrew}[^·](?=\p{Hebrew}) )
        [\p{L}\p{M}\p{N}]++ )*+
    | \p{Regional_Indicator}{2}
    | \p{Extended_Pictographic} (?: \u200d\p{Extended_Pictographic} | [\U000e0020-\U000e007f] )*+
    """,
    regex.VERBOSE,
)


def fold(text: str, turkish: bool) -> str:
    """NFKC_Casefold, without the marks that writers mostly leave out. In Turkish, I is ı."""
    text = text.replace("’", "'").replace("ʼ", "'").replace("´", "'")
    if _BREAKS.search(rest := _beyond_ascii(text)) or _IGNORABLE.search(rest):
        text = _IGNORED.sub("", _BREAKS.sub(" ", text))
    text = unicodedata.normalize("NFKC", text)
    text = unicodedata.normalize("NFKC", (text.replace("I", "ı") if turkish else text).casefold())
    if _MARK.search(_beyond_ascii(text)):
        text = _OPTIONAL_MARKS.sub("", text)
    # Folding also undoes Greek's final ς and the vowel "am" of Thai and Lao, which words need.
    text = _FINAL_SIGMA.sub("ς", text) if "σ" in text else text
    return text.replace("\u0e4d\u0e32", "\u0e33").replace("\u0ecd\u0eb2", "\u0eb3")


def split(text: str) -> list[str]:
    """The words and emoji of folded text."""
    if _UNSPACED.search(_beyond_ascii(text)):
        text = _UNSPACED.sub(partial(_segmented, bool(_KANA.search(text))), text)
    return _TOKEN.findall(text)


def _beyond_ascii(text: str) -> str:
    """In much text these are a few characters, which are quicker to search than the whole."""
    return text.encode(errors="replace").translate(None, _ASCII).decode()


def _segmented(is_japanese: bool, match: regex.Match[str]) -> str:
    """jieba is the better at simplified Chinese, but cuts any other word into its characters."""
    run = match[0]
    is_simplified = _ONLY_HAN.fullmatch(run) and b"?" not in run.encode("gb2312", "replace")
    words = rjieba.cut(run) if is_simplified and not is_japanese else WordBreaker(run, "")
    return f" {' '.join(words)} "
