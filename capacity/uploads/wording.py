"""The reader's messages, for someone who is not at a command line."""

_FIELDS = {
    "--column '": "the column mapping '",
    "with --ending-now": "to end now",
    ", as in --mhz-per-core": ", such as",
}


def without_options(message: str) -> str:
    for option, field in _FIELDS.items():
        message = message.replace(option, field)
    return message
