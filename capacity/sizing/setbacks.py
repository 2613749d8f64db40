"""A shrink that hurt is not advised again."""

import math
from collections.abc import Sequence

from capacity.sizing.advice import Tried
from capacity.sizing.settling import BYTES, CORES, TOLERANCE, Number

CLEARANCE = 1.25  # above a number that hurt
LIMIT_OF = {"cpu_cores": "cpu_limit_cores", "memory_bytes": "memory_max_bytes"}


def clear_of(numbers: dict[str, Number], tried: Sequence[Tried]) -> dict[str, Number]:
    numbers = dict(numbers)
    for each in tried:
        # Without oversubscription, the one memory number is the limit.
        name = "memory_bytes" if each.number == "memory_max_bytes" and each.number not in numbers else each.number
        scale = CORES if name.startswith("cpu") else BYTES
        least = scale.round_up(CLEARANCE * each.harmful)
        if least >= (1 - TOLERANCE) * (each.safe or math.inf):
            least = each.safe or least
        reason = f"A shrink to {scale.describe(each.harmful)} hurt it, so it keeps {scale.describe(least)}."
        for raised in (name, LIMIT_OF.get(name, name)):
            if raised in numbers and numbers[raised].amount < least:
                numbers[raised] = Number(least, reason)
    return numbers
