"""Reads the console's pages."""

import re


def counts(page):
    """The counts that a page shows, by name. It is a browser's page or an HTTP response."""
    html = page.content() if callable(page.content) else page.text
    found = {}
    for name, number in re.findall(r'data-count="([^"]+)">([\d,]+)<', html):
        value = int(number.replace(",", ""))
        assert found.setdefault(name, value) == value, f"The page has two counts of {name}."
    return found
