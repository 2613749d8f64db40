"""What a person copies from "Add a node", and a machine's Python to paste it on."""

import html
import re
import venv
from pathlib import Path

import psutil


def commands(page):
    """For systemd and for Nomad."""
    return [html.unescape(each) for each in re.findall(r'class="copyable block"><code>(.*?)</code>', page, re.DOTALL)]


def python_with(folder, *packages):
    venv.create(folder, symlinks=True)
    for package in packages:
        (next(folder.glob("lib/*/site-packages")) / package.__name__).symlink_to(Path(package.__file__).parent)
    return folder / "bin/python3"


def python_with_psutil(folder):
    return python_with(folder, psutil)
