"""Dates and times written as text, read only where they can mean one thing."""

import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from typing import NamedTuple
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from capacity.units import HOUR

_EXAMPLE = "Write it like 2026-03-04T15:00:00Z, or in Unix seconds."
_CLOCK = re.compile(
    r"(?P<day>.+?)(?:T|,?\s+(?:at\s+)?)(?P<hour>\d{1,2}):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,]\d+)?)?"
    r"\s*(?:(?P<half>[ap])\.?m\b\.?)?\s*(?P<zone>.*?)(?:(?:^|\s+|(?<=\s))(?P<year>\d{4}))?",
    re.IGNORECASE,
)
_OFFSET = re.compile(r"(?:UTC|GMT)?\s*([+-])([01]?\d):?([0-5]\d)?(?:\s*\(?[a-z ]+\)?)?", re.IGNORECASE)
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,?\s+", re.IGNORECASE)
_LONG_MONTH = re.compile(r"\b(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]+", re.IGNORECASE)
# CST, IST, BST and the like each name several zones, and are left out.
_ZONE_HOURS = {
    "Z": 0, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9,
    "EST": -5, "EDT": -4, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7,
}  # fmt: skip
_NAMED_MONTH_FORMATS = ("%d %b %Y", "%b %d %Y", "%Y %b %d", "%d %b %y")


class DateError(ValueError):
    def __init__(self, text: str, cause: str) -> None:
        super().__init__(f"{cause} {_EXAMPLE}")
        self.text = text


class _Parts(NamedTuple):
    day: str
    clock: time
    zone: tzinfo | None


def parse_dates(texts: Iterable[str]) -> dict[str, int]:
    """Unix seconds by text. They are read together, since 13/04/2026 settles what 03/04/2026 means."""
    moments: dict[str, datetime] = {}
    spelled: dict[str, _Parts] = {}
    for text in texts:
        if moment := _iso(text):
            moments[text] = moment
        else:
            spelled[text] = _split(text)
    days = _read_days({parts.day: text for text, parts in reversed(spelled.items())})
    moments |= {text: datetime.combine(days[parts.day], parts.clock, parts.zone) for text, parts in spelled.items()}
    has_local_times = any(moment.utcoffset() for moment in moments.values())
    return {text: _unix_seconds(text, moment, has_local_times) for text, moment in moments.items()}


def _iso(text: str) -> datetime | None:
    if "m" in text.lower():  # Python skips a PM between six decimals and a zone
        return None
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        return None


def _unix_seconds(text: str, moment: datetime, has_local_times: bool) -> int:
    if moment.tzinfo is None:
        if has_local_times:
            raise DateError(text, "has no time zone, while other times in the file have one that is not UTC.")
        moment = moment.replace(tzinfo=UTC)
    elif isinstance(moment.tzinfo, ZoneInfo) and moment.utcoffset() != moment.replace(fold=1).utcoffset():
        raise DateError(text, "falls in the hour when that zone's clocks change.")
    return int(moment.timestamp())


def _split(text: str) -> _Parts:
    match = _CLOCK.fullmatch(text)
    if not match:
        return _Parts(text, time(), None)
    hour, minute, second = int(match["hour"]), int(match["minute"]), int(match["second"] or 0)
    if hour > (12 if match["half"] else 23) or minute > 59 or second > 59:
        raise DateError(text, "is not a time of day.")
    if match["half"]:
        hour = hour % 12 + (12 if match["half"].lower() == "p" else 0)
    day = f"{match['day']} {match['year']}" if match["year"] else match["day"]
    return _Parts(day, time(hour, minute, second), _zone(text, match["zone"]) if match["zone"] else None)


def _zone(text: str, name: str) -> tzinfo:
    if name.upper() in _ZONE_HOURS:
        return timezone(timedelta(hours=_ZONE_HOURS[name.upper()]))
    if offset := _OFFSET.fullmatch(name):
        seconds = int(offset[2]) * HOUR + int(offset[3] or 0) * 60
        return timezone(timedelta(seconds=-seconds if offset[1] == "-" else seconds))
    if "/" in name:
        with suppress(ZoneInfoNotFoundError, ValueError, OSError):
            return ZoneInfo(name)
    raise DateError(text, "has a time zone that is unknown, or that several places use.")


def _read_days(text_by_day: dict[str, str]) -> dict[str, date]:
    """Days of one shape must all fit one format, and every format that they fit must agree."""
    by_formats: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for day in reversed(text_by_day):
        by_formats[_formats(day)].append(day)
    read: dict[str, date] = {}
    for formats, days in by_formats.items():
        readings = {day: _readings(day, formats) for day in days}
        fitting = set(formats)
        for day in days:
            if not readings[day]:
                raise DateError(text_by_day[day], "is not a date and time.")
            fitting &= readings[day].keys()
            if not fitting:
                raise DateError(text_by_day[day], "orders day and month differently from earlier rows.")
        for day in days:
            read[day], *others = {readings[day][layout] for layout in fitting}
            if others:
                first, second, *_ = sorted([read[day], *others])
                raise DateError(text_by_day[day], f"may be {first} or {second}, and no other row settles which.")
    return read


def _formats(day: str) -> tuple[str, ...]:
    if re.fullmatch(r"\d{4}\D+\d\d?\D+\d\d?\.?", day):
        return ("%Y %m %d",)
    if re.fullmatch(r"\d\d?\. ?\d\d?\. ?\d+", day):  # no locale writes dots with the month first
        return ("%d %m %Y", "%d %m %y")
    if re.fullmatch(r"\d\d?[/-]\d\d?[/-]\d{4}", day):
        return ("%d %m %Y", "%m %d %Y")
    if re.fullmatch(r"\d\d?[/-]\d\d?[/-]\d\d", day):
        return ("%d %m %y", "%m %d %y", "%y %m %d")
    return _NAMED_MONTH_FORMATS


def _readings(day: str, formats: tuple[str, ...]) -> dict[str, date]:
    words = " ".join(re.findall(r"[^\W_]+", _WEEKDAY.sub("", day)))
    words = _LONG_MONTH.sub(r"\1", words)
    readings = {}
    for layout in formats:
        with suppress(ValueError):
            readings[layout] = datetime.strptime(words, layout).replace(tzinfo=UTC).date()
    return readings
