"""Plotly's browser bundle as a static file, taken from its wheel without importing it."""

from collections.abc import Iterator
from importlib.metadata import distribution
from typing import Any

from django.contrib.staticfiles.finders import BaseFinder
from django.core.files.storage import FileSystemStorage

_WHEEL = distribution("plotly")
_BUNDLE = "plotly.min.js"
# The version is in the address, so browsers may keep the file for good.
_PREFIX = f"plotly-{_WHEEL.version}"
PLOTLY_PATH = f"{_PREFIX}/{_BUNDLE}"


class _WheelStorage(FileSystemStorage):
    prefix = _PREFIX


class PlotlyFinder(BaseFinder):
    storage = _WheelStorage(str(_WHEEL.locate_file("plotly/package_data")))

    def find(self, path: str, find_all: bool = False, **kwargs: Any) -> Any:
        if path != PLOTLY_PATH:
            return []
        found = self.storage.path(_BUNDLE)
        return [found] if find_all else found

    def list(self, ignore_patterns: object) -> Iterator[tuple[str, FileSystemStorage]]:
        yield _BUNDLE, self.storage
