"""Other people's names, made harmless for a terminal or a comment."""


def printable(text: str) -> str:
    """Line breaks, escape sequences and direction marks are spelled out instead of obeyed."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def label(workload: str, environment: str | None) -> str:
    return printable(f"{workload} ({environment})" if environment else workload)
