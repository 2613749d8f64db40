from django.db.models import QuerySet
from django.forms import model_to_dict
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_safe

from capacity.accounts.access import requires, signed_in_user
from capacity.accounts.models import Role
from capacity.accounts.pages import errors_on, page_of, require_form_methods
from capacity.uploads.forms import UploadForm
from capacity.uploads.models import Upload
from capacity.uploads.storage import store
from capacity.usage.column_units import choices
from capacity.usage.columns import KNOWN

_RECENT = 10


@require_form_methods
@requires(Role.ADMIN)
def uploads(request: HttpRequest) -> HttpResponse:
    form = UploadForm(request.POST, request.FILES) if request.method == "POST" else UploadForm()
    return _with_form(request, form, "uploads/uploads.html", page=page_of(request, _uploads(), _RECENT))


@require_safe
@requires(Role.ADMIN)
def upload(request: HttpRequest, pk: int) -> HttpResponse:
    """A file that failed comes with a form that keeps its options, to try again."""
    shown = get_object_or_404(_uploads(), pk=pk)
    form = UploadForm(initial=model_to_dict(shown, list(UploadForm.base_fields)))
    return _with_form(request, form, "uploads/upload.html", upload=shown)


def _with_form(request: HttpRequest, form: UploadForm, template: str, **context: object) -> HttpResponse:
    if form.is_valid():
        with errors_on(form):
            return redirect("upload", store(signed_in_user(request), **form.cleaned_data).pk)
    units = {"Memory": choices("memory_bytes"), "CPU": choices("cpu_cores"), "Time": choices("time")}
    return render(request, template, {"form": form, "columns": KNOWN, "units": units, **context})


def _uploads() -> QuerySet[Upload]:
    return Upload.objects.select_related("uploader")
