"""What the pages of all apps share."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from django.contrib import messages
from django.core.paginator import Page, Paginator
from django.db.models import Model, QuerySet
from django.forms import BaseForm
from django.http import HttpRequest
from django.views.decorators.http import require_http_methods

from capacity.errors import UserError

PAGE_SIZE = 50

Row = TypeVar("Row", bound=Model)

require_form_methods = require_http_methods(["GET", "HEAD", "POST"])


def page_of(request: HttpRequest, rows: QuerySet[Row], size: int = PAGE_SIZE) -> Page[Row]:
    return Paginator(rows, size).get_page(request.GET.get("page"))


@contextmanager
def errors_as_messages(request: HttpRequest) -> Iterator[None]:
    """For a button whose page is shown again either way."""
    try:
        yield
    except UserError as error:
        messages.error(request, str(error))


@contextmanager
def errors_on(form: BaseForm, field: str | None = None) -> Iterator[None]:
    """For a form that comes back with what was typed."""
    try:
        yield
    except UserError as error:
        form.add_error(field, str(error))


def valid_data(form: BaseForm) -> dict[str, Any]:
    if not form.is_valid():
        raise UserError(" ".join(str(error) for errors in form.errors.values() for error in errors))
    return form.cleaned_data
