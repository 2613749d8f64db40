from datetime import UTC, datetime

from django import template
from django.utils import dateformat, timezone
from django.utils.html import format_html

from capacity.units import format_duration

register = template.Library()
register.filter("duration", format_duration)


@register.filter
def moment(when: datetime) -> str:
    return _time_element(when, _in_utc(when))


@register.filter
def relative(when: datetime | None) -> str:
    if when is None:
        return "never"
    seconds = (timezone.now() - when).total_seconds()
    if abs(seconds) < 2:
        return _time_element(when, "just now")
    span = format_duration(abs(seconds))
    return _time_element(when, f"{span} ago" if seconds > 0 else f"in {span}")


def _in_utc(when: datetime) -> str:
    return dateformat.format(when.astimezone(UTC), "j M Y, H:i:s") + " UTC"


def _time_element(when: datetime, text: str) -> str:
    return format_html('<time datetime="{}" title="{}">{}</time>', when.isoformat("T", "seconds"), _in_utc(when), text)
