import time

from django.core.files.uploadedfile import SimpleUploadedFile

from capacity.units import HOUR


def usage_text(header="workload,time,memory_bytes", memory="512Mi", workloads=("api", "db"), hours_ago=range(1, 49)):
    now = int(time.time())
    lines = [f"{name},{now - hours * HOUR},{memory}" for name in workloads for hours in hours_ago]
    return "\n".join([header, *lines, ""])


def usage_file(text=None, name="usage.csv"):
    return SimpleUploadedFile(name, (usage_text() if text is None else text).encode())
