"""What all of the REST API shares."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import django_filters
from django import forms
from rest_framework import serializers, views
from rest_framework.pagination import PageNumberPagination
from rest_framework.response import Response

from capacity.errors import ConflictError, NotAllowedError, UserError

STATUSES = {NotAllowedError: 403, ConflictError: 409}


class Pagination(PageNumberPagination):
    page_size = 100
    page_size_query_param = "page_size"
    max_page_size = 2000


class IdFilter(django_filters.Filter):  # type: ignore[misc]
    field_class = partial(forms.IntegerField, min_value=0, max_value=2**63 - 1)


class KnownFieldsOnly(serializers.Serializer[Any]):
    """Ignoring a field would report as done what was not."""

    def to_internal_value(self, data: Any) -> Any:
        if isinstance(data, Mapping) and (unknown := data.keys() - self.fields.keys()):
            raise serializers.ValidationError(dict.fromkeys(sorted(unknown), "This cannot be changed."))
        return super().to_internal_value(data)


def status_of(error: UserError) -> int:
    return STATUSES.get(type(error), 400)


def exception_handler(error: Exception, context: dict[str, Any]) -> Response | None:
    if isinstance(error, UserError):
        return Response({"detail": str(error)}, status=status_of(error))
    return views.exception_handler(error, context)
