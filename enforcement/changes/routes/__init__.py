"""The ways in which a change is made."""

from functools import cache

from django.utils.module_loading import import_string

from enforcement.changes.routes.base import Driver


@cache
def driver_of(route: str) -> Driver:
    driver: Driver = import_string(f"{__name__}.{route}.driver.DRIVER")
    return driver
