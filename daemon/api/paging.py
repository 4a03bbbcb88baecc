"""Cutting a long list into pages. A page's `next` is the `after` of the one that follows."""

from collections.abc import Callable, Mapping
from contextlib import closing
from itertools import islice
from typing import Any

from minutebook.daemon.api.operation import Paging
from minutebook.events.encoding import fields_of


def page(
    paging: Paging, call: Callable[[Mapping[str, Any]], Any], given: Mapping[str, Any]
) -> dict[str, Any]:
    limit, skipped = given["limit"], 0 if paging.cursor else given["after"]
    result = call({**given, "limit": limit + 1})  # The extra one shows whether there are more.
    if hasattr(result, paging.field):
        whole = fields_of(result)
        entries = whole[paging.field][skipped : skipped + limit + 1]
    else:
        with closing(result):
            whole, entries = {}, list(islice(result, limit + 1))
    following = None
    if len(entries) > limit:
        following = getattr(entries[-2], paging.cursor) if paging.cursor else skipped + limit
    return {**whole, paging.field: entries[:limit], "next": following}
