"""Reads the console's pages over plain HTTP."""

import re
from html import unescape


def signed_in(api, role="operator", agents=None):
    client = api.client()
    assert client.get("/sign-in", params={"key": api.key(role, agents).key}).status_code == 303
    return client


def crawl(client, *starts):
    """Get some pages and follow their links, one of each shape. Return the pages by URL."""
    pages, shapes, queue = {}, set(), list(starts)
    while queue:
        url = queue.pop(0)
        shape = re.sub(r"=[^&]*|\d+", "", url)
        if url not in pages and (url in starts or shape not in shapes):
            shapes.add(shape)
            pages[url] = response = client.get(url)
            assert response.status_code == 200, (url, response.text[-600:])
            queue += map(unescape, re.findall(r'href="(/agents/[^"#]+)', response.text))
    return pages
