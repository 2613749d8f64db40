"""Counts in rows, cheap to copy: a row is only copied when it is first changed."""

import copy
from typing import Self


class Tally:
    def __init__(self, length: int) -> None:
        self.rows: list[dict[int, int]] = [{}] * length
        self._own: set[int] = set()

    def copy(self) -> Self:
        twin = copy.copy(self)
        twin.rows, twin._own, self._own = self.rows.copy(), set(), set()
        return twin

    def change(self, row: int, key: int, by: int) -> None:
        if row not in self._own:
            self.rows[row] = self.rows[row].copy()
            self._own.add(row)
        counts = self.rows[row]
        if count := counts.get(key, 0) + by:
            counts[key] = count
        else:
            del counts[key]
