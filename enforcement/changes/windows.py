"""Maintenance windows, one on each line, such as "Mon-Fri 22:00-06:00". The days are those on which it opens."""

import re
from datetime import datetime, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo, available_timezones

from capacity.errors import UserError

DAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
DAY_MINUTES = 24 * 60
_LINE = re.compile(r"(?P<days>[a-z, -]*?)\s*(?:(\d\d?):([0-5]\d) ?- ?(\d\d?):([0-5]\d))?")


class Window(NamedTuple):
    day: int
    opens_minute: int
    minutes: int


def parse(text: str) -> list[Window]:
    return [window for line in re.split(r"[\n;]", text) if line.strip() for window in _windows_of(line.strip())]


def check_zone(name: str) -> None:
    if name not in available_timezones():
        raise UserError(f"{name!r} is not a time zone. Write it like Europe/Berlin or UTC.")


def is_open(text: str, zone: str, now: datetime) -> bool:
    """By the clock on the wall, whatever daylight saving does to it."""
    local, windows = now.astimezone(ZoneInfo(zone)), parse(text)
    minute = local.weekday() * DAY_MINUTES + local.hour * 60 + local.minute
    week = timedelta(weeks=1) // timedelta(minutes=1)
    return not windows or any(
        (minute - each.day * DAY_MINUTES - each.opens_minute) % week < each.minutes for each in windows
    )


def _windows_of(line: str) -> list[Window]:
    match = _LINE.fullmatch(line.lower().replace("\N{EN DASH}", "-"))
    try:
        if not match:
            raise ValueError
        hour, minute, end_hour, end_minute = map(int, match.groups()[1:]) if match[2] else (0, 0, 24, 0)
        opens, closes = 60 * hour + minute, 60 * end_hour + end_minute
        if opens >= DAY_MINUTES or closes > DAY_MINUTES or opens == closes:
            raise ValueError
        return [Window(day, opens, (closes - opens) % DAY_MINUTES or DAY_MINUTES) for day in _days(match["days"])]
    except ValueError:
        raise UserError(f"{line!r} is not a window. Write it like Mon-Fri 22:00-06:00, or Sat,Sun.") from None


def _days(text: str) -> list[int]:
    days: list[int] = []
    for span in ("mon-sun" if text in ("", "daily") else text).split(","):
        first, _, last = span.partition("-")
        begin, end = _day(first), _day(last or first)
        days += [(begin + step) % 7 for step in range((end - begin) % 7 + 1)]
    return days


def _day(text: str) -> int:
    [day] = [number for number, name in enumerate(DAYS) if name.startswith(text.strip())]
    return day
