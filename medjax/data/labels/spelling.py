"""Tell which labels are one value, as different programs write it: 1, +1 and 1.0; true and TRUE."""

import re
import unicodedata
from collections.abc import Collection
from decimal import Decimal

# A leading zero, as in 007, or a bare exponent, as in 2E1, shows a code and not a number.
_NUMBER = re.compile(
    r"[-+]?(?:(?:0|[1-9]\d{0,30})(?:\.\d{1,30})?|\d\.\d{1,30}[eE][-+]\d\d)", re.ASCII
)
_SECTION = re.compile(r"(\d+)\.([1-9]0)", re.ASCII)


def label_key(label: str) -> str:
    """Equal for two spellings of one number, truth value or Unicode string."""
    if _NUMBER.fullmatch(number := label.replace("−", "-")):
        digits = format(Decimal(number), "f")
        digits = digits.rstrip("0").removesuffix(".") if "." in digits else digits
        return "0" if digits == "-0" else digits
    if label.lower() in ("true", "false"):
        return label.lower()
    return unicodedata.normalize("NFC", label)


def spellings(labels: Collection[str], classes: Collection[str] = ()) -> dict[str, str]:
    """For each label, the name of its class: a model's own if it has one, or else the shortest."""
    every = {*labels, *classes}
    keys = {label: label if _is_section(label, every) else label_key(label) for label in every}
    names: dict[str, str] = {}
    for label in sorted(every, key=lambda label: (label not in classes, len(label), label)):
        names.setdefault(keys[label], label)
    return {label: label if label in classes else names[keys[label]] for label in labels}


def _is_section(label: str, every: set[str]) -> bool:
    """In a numbered list, 1.10 follows 1.9 and is not 1.1."""
    parts = _SECTION.fullmatch(label)
    return parts is not None and (parts[2] == "10" or f"{parts[1]}.{int(parts[2]) - 1}" in every)
