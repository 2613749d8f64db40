"""Just enough of HCL to edit a number where it stands. It can be wrong, so have Nomad parse what comes of it."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_INERT = re.compile(
    r'"(?:[^"\\\n]|\\.)*"|#[^\r\n]*|//[^\r\n]*|/\*[\s\S]*?\*/|<<-?([\w-]+)\r?\n[\s\S]*?^[ \t]*\1(?=\r?$)', re.MULTILINE
)


class Block(NamedTuple):
    headers: tuple[tuple[str, ...], ...]  # the type and labels of each block around it, and then its own
    start: int  # just inside its braces
    end: int


def blocks(text: str) -> Iterator[Block]:
    masked = _masked(text)
    headers: list[tuple[str, ...]] = []
    starts: list[int] = []
    for brace in re.finditer(r"[{}]", masked):
        if brace[0] == "{":
            header = text[masked.rfind("\n", 0, brace.start()) + 1 : brace.start()]
            headers.append(tuple(word.strip('"') for word in re.findall(r'"[^"]*"|[\w-]+', header)))
            starts.append(brace.end())
        elif starts:
            yield Block(tuple(headers), starts.pop(), brace.start())
            headers.pop()


def whole(text: str) -> Block:
    return Block((), 0, len(text))


def value_of(text: str, block: Block, name: str) -> str | None:
    found = _attribute(text, block, name)
    return text[found.start(1) : found.end(1)] if found else None


def with_value(text: str, block: Block, name: str, value: str | None) -> str:
    """`None` removes the attribute."""
    found = _attribute(text, block, name)
    if not found:
        return text if value is None else with_lines(text, block, [f"{name} = {value}"])
    if value is not None:
        return text[: found.start(1)] + value + text[found.end(1) :]
    return text[: found.start()] + re.sub(r"\A[ \t]*\r?\n", "", text[found.end() :])


def with_lines(text: str, block: Block, lines: list[str]) -> str:
    """At the block's end."""
    newline = "\r\n" if "\r\n" in text else "\n"
    if not block.headers:
        return newline.join([text, *lines, ""])
    opening = text[text.rfind("\n", 0, block.start) + 1 : block.start]
    margin, body = opening[: -len(opening.lstrip())], text[block.start : block.end]
    if "\n" not in body:
        lines, body = [*filter(None, [body.strip()]), *lines], newline
    step = "\t" if "\t" in margin else "  "
    added = "".join(f"{margin}{step}{line}{newline}" for line in lines)
    return text[: block.start] + body.rstrip(" \t") + added + margin + text[block.end :]


def _attribute(text: str, block: Block, name: str) -> re.Match[str] | None:
    pattern = re.compile(rf"[ \t]*(?<![\w.-]){re.escape(name)}[ \t]*=[ \t]*([^\r\n]*\S)")
    return pattern.search(_masked(text), block.start, block.end)


def _masked(text: str) -> str:
    """Of the same length, with comments blank and strings opaque."""
    return _INERT.sub(lambda found: ('"' if found[0][0] in '"<' else " ") * len(found[0]), text)
