"""Reading a page as a person would."""

import html
import re

from django.utils.html import strip_tags

HOSTILE = """<script>alert("x")</script>'{{ 7|add:7 }}"""


def text_of(response, status=200):
    assert response.status_code == status
    return " ".join(html.unescape(strip_tags(response.text)).split())


def hidden_value(response, name):
    return re.search(f'name="{name}" value="([^"]*)"', response.text)[1]
