"""Read a column of dates as people write them, and group them into calendar periods."""

import datetime
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from medjax.data.cells import fold_cell, is_missing
from medjax.data.labels.values import UNKNOWN

_TIME = re.compile(r"[t ,]+\d\d?:\d\d.*")
_YEAR_FIRST = re.compile(r"(\d{4})[-/.年] ?(\d\d?)(?:[-/.月] ?(\d\d?)日?|(?<=[-/]\d\d)|月)")
_YEAR_LAST = re.compile(r"(\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d)")
_MONTH = r"(?P<month>jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY, _YEAR = r"(?P<day>\d\d?)(?:st|nd|rd|th)?", r"(?P<year>\d{4}|\d\d)"
_NAMED = [
    re.compile(r"(?:[a-z]+,? )?" + "[-, ]+".join(parts))
    for parts in ((_DAY, _MONTH, _YEAR), (_MONTH, _DAY, _YEAR), (f"(?P<day>){_MONTH}", _YEAR))
]
_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec"
_MOST_PERIODS, _FEWEST_DOCS = 40, 10


def read_dates(name: str, cells: Sequence[Any]) -> np.ndarray | None:
    """Days, with NaT for what is missing; None unless most of the cells are dates.

    Whether 03/04/2025 is in March or April must show in another cell, such as 13/04/2025.
    """
    texts = ["" if is_missing(cell) else _TIME.sub("", fold_cell(cell)) for cell in cells]
    distinct = sorted(set(texts) - UNKNOWN)
    readings = [{text: _parse(text, day_first) for text in distinct} for day_first in (True, False)]
    unread = [text for text in distinct if not any(days[text] for days in readings)]
    if 2 * len(unread) >= len(distinct):
        return None
    if unread:
        raise ValueError(f"{name!r} is dates, but {unread[0]!r} is not one; mend or empty it")
    whole = [days for days in readings if all(days.values())]
    if not whole or whole[0] != whole[-1]:
        example = next(text for text in distinct if readings[0][text] != readings[1][text])
        raise ValueError(
            f"the dates in {name!r}, such as {example!r}, do not show whether the day or the month "
            "comes first; write them as 2025-12-31"
        )
    return np.array([whole[0].get(text) for text in texts], "datetime64[D]")


def periods(days: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each day's period, as its first day and its name, for days that are all known.

    They are the shortest of days, weeks, months, quarters, years and decades that make at most 40,
    with 10 documents each on average.
    """
    months, years = (days.astype(f"datetime64[{unit}]") for unit in "MY")
    quarters = months - months.astype(int) % 3 * np.timedelta64(1, "M")
    weeks = days - (days.astype(int) + 3) % 7 * np.timedelta64(1, "D")  # from Monday
    decades = years - years.astype(int) % 10 * np.timedelta64(1, "Y")
    most = np.clip(len(days) // _FEWEST_DOCS, 2, _MOST_PERIODS)
    choices = [days, weeks, months, quarters, years, decades]
    sizes = [len(np.unique(each)) for each in choices]
    # One period would compare nothing.
    too_many = [size > most and then > 1 for size, then in zip(sizes, [*sizes[1:], 0], strict=True)]
    starts = choices[too_many.index(False)]
    names = np.datetime_as_string(starts)
    if starts is quarters:
        names = np.datetime_as_string(years) + " Q" + (months.astype(int) % 12 // 3 + 1).astype(str)
    names = "week of " + names if starts is weeks else names + "s" if starts is decades else names
    return starts.astype("datetime64[D]"), names


def _parse(text: str, day_first: bool) -> datetime.date | None:
    if found := _YEAR_FIRST.fullmatch(text):
        year, month, day = found.groups()
    elif found := _YEAR_LAST.fullmatch(text):
        day, mark, month, year = found.groups()
        if not (day_first or mark == "."):  # No country puts the month first among dots.
            day, month = month, day
    elif found := next(filter(None, (form.fullmatch(text) for form in _NAMED)), None):
        year, month, day = found["year"], _MONTHS.split().index(found["month"]) + 1, found["day"]
    else:
        return None
    century = 0 if len(year) > 2 else 2000 if int(year) < 69 else 1900  # as in POSIX
    try:
        return datetime.date(century + int(year), int(month), int(day or 1))
    except ValueError:
        return None
