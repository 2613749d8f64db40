"""Selectors. Whatever a user or a label says stays inside its quotes."""

import json
import re
from collections.abc import Iterable

from capacity.errors import UserError

_MATCHER = r"""[a-zA-Z_]\w*\s*(?:=~|!~|!=|=)\s*(?:"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*')"""


def parse_matchers(text: str) -> list[str]:
    inner = text.strip().removeprefix("{").removesuffix("}")
    if not re.fullmatch(rf"\s*(?:{_MATCHER}\s*(?:,\s*|\Z))*", inner, re.ASCII):
        raise UserError("""--selector takes label matchers, such as 'datacenter="east",host=~"web.*"'.""")
    return re.findall(_MATCHER, inner, re.ASCII)


def one_of(label: str, values: Iterable[str]) -> str:
    # Escaping no more than this lets Prometheus look the values up, where it would otherwise try every one it has.
    literals = (re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", value) for value in sorted(set(values)))
    return f"{label}=~{json.dumps('|'.join(literals), ensure_ascii=False)}"


def selector(metric: str, matchers: Iterable[str]) -> str:
    return f"{metric}{{{','.join(matchers)}}}"
