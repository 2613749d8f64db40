import pytest

from capacity.packing.scheduler.operators import holds

# tests/nomad/test_placement.py puts the same cases to a real Nomad. `None` is an attribute that is not set.
CASES = [
    ("=", "a", ["a"], ["A", None]),
    ("!=", "a", ["b", None], ["a"]),
    ("is_set", "", ["a", ""], [None]),
    ("is_not_set", "", [None], [""]),
    ("<", "10", ["9", "-3", "9.5", "1e0", "0x"], ["10", "10.0", "9a", "11x", None]),
    (">=", "b", ["b", "ba"], ["a", "B", None]),
    ("regexp", r"^r[[:digit:]]+\z", ["r12"], ["r", "xr1", None]),
    ("regexp", "(?i)(a+)+$", ["bA"], ["a" * 40 + "!"]),
    ("set_contains", "a, b", ["b,c, a"], ["a", "ab", None]),
    ("set_contains_any", "a,b", ["c, b"], ["c", None]),
    ("version", ">= 1.2, < 2", ["1.2", "v1.10.0", "1.2.0.1", "1.3.0+ent"], ["1.1.9", "2.0", "1.3.0-rc1", "x", None]),
    ("version", "~> 1.2", ["1.2.0", "1.9"], ["2.0", "1.1"]),
    ("version", "~> 1.2.3", ["1.2.9"], ["1.3.0", "1.2.2"]),
    ("version", "> 1.3.0-beta.2", ["1.3.0-beta.10", "1.3.0rc1", "1.4.0"], ["1.3.0-alpha", "1.4.0-rc1"]),
    ("version", "!= 1.2", ["1.2.0-rc1"], ["1.2.0"]),
    ("semver", ">= 1.2.0", ["1.3.0-rc1", "1.2", "6.8.0-45-generic"], ["1.2.0-rc1", "5.14.0-362.el9_3.x86_64"]),
]


@pytest.mark.parametrize(("operator", "right", "meeting", "failing"), CASES)
def test_operators(operator, right, meeting, failing):
    assert holds(operator, meeting + failing, right) == [True] * len(meeting) + [False] * len(failing)
