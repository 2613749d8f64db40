from collections.abc import Callable

from django.conf import settings
from django.http import HttpRequest, HttpResponse

View = Callable[[HttpRequest], HttpResponse]

# Plotly and Swagger UI write inline styles and data: images. No script is inline.
POLICY = (
    "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; "
    "base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
)


def trust_tls_proxy(view: View) -> View:
    """With an https public URL, a request came over TLS unless the proxy says otherwise. Not every proxy says."""

    def middleware(request: HttpRequest) -> HttpResponse:
        if settings.BEHIND_TLS_PROXY:
            request.META.setdefault("HTTP_X_FORWARDED_PROTO", "https")
        return view(request)

    return middleware


def content_security_policy(view: View) -> View:
    def middleware(request: HttpRequest) -> HttpResponse:
        response = view(request)
        response.headers.setdefault("Content-Security-Policy", POLICY)
        return response

    return middleware
