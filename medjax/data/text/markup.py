"""Take HTML out of text, and leave prose that only looks like it, such as `x <y and z > 2`."""

import html
import re
from html.entities import html5

_ELEMENTS = frozenset(
    """
    a abbr address area article aside audio b base bdi bdo big blockquote body br button canvas
    caption center cite code col colgroup dd del details dfn div dl dt em embed fieldset figcaption
    figure font footer form h1 h2 h3 h4 h5 h6 head header hr html i iframe img input ins kbd label
    legend li link main mark meta nav nobr noscript object ol option p param picture pre q s samp
    script section select small source span strike strong style sub summary sup svg table tbody td
    textarea tfoot th thead time title tr tt u ul var video wbr
    """.split()  # noqa: SIM905
)
_BARE_ATTRIBUTES = """
    allowfullscreen alt async autoplay checked compact controls defer disabled download hidden
    itemscope loop multiple muted noshade nowrap readonly required selected data-[\\w-]+
    """.split()  # noqa: SIM905
_VALUE = r"""\s*=\s*(?:\\?"[^"<>]*"+|'[^'<>]*')|=[^\s<>]+"""
TAG = re.compile(
    r"<(?P<closes>/)?(?P<name>[a-z][a-z0-9:-]{0,30})"
    rf"(?P<attributes>(?:\s+(?:[\w:.-]+(?:{_VALUE})|(?:{'|'.join(_BARE_ATTRIBUTES)})\b))*+)"
    r"\s*(?P<empty>/)?>",
    re.IGNORECASE | re.ASCII,
)
_CLOSING = re.compile(r"</([\w:-]+)>")
_CODE = re.compile(r"<(script|style)\b[^<>]*+>[^<]*+</\1>|<!doctype [^<>]*+>", re.IGNORECASE)
_REFERENCE = re.compile(r"&(#?\w++)(;?)", re.ASCII)
_LONGEST_REFERENCE = 32


def without_tags(text: str) -> str:
    """A word in angle brackets, such as <Enter>, is a tag only if HTML has it or it is closed."""
    if "<" not in text:
        return text
    closed = set()
    if "</" in text:
        text = _CODE.sub(" ", text)
        closed = set(map(str.lower, _CLOSING.findall(text)))

    def replace(tag: re.Match[str]) -> str:
        name = tag["name"].lower()
        is_known = name in _ELEMENTS or name in closed or tag["closes"] or tag["empty"]
        return " " if is_known or tag["attributes"].endswith(('"', "'")) else tag[0]

    return TAG.sub(replace, text)


def unescaped(text: str) -> str:
    """With `&amp;` and the like as their characters, but no ¬ in `cuts&notes`."""

    def replace(reference: re.Match[str]) -> str:
        name = reference[1]
        if len(name) > _LONGEST_REFERENCE:  # html.unescape refuses thousands of digits.
            return reference[0]
        if name[0] == "#":
            return html.unescape(reference[0])
        key = name + reference[2]
        return html5.get(key) or html5.get(key.lower(), reference[0])

    return _REFERENCE.sub(replace, text) if "&" in text else text
