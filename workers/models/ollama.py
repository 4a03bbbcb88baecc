"""Sizes Ollama's context window. The default is small, and a prompt is silently cut to it."""

import json
import re
from collections.abc import Mapping, Sequence

from minutebook.events.encoding import Json

PREFIXES = ("ollama/", "ollama_chat/")

_REPLY_TOKENS = 8192
_TOKEN = re.compile(rb'"data:[^" ]+| ?[A-Za-z]{1,3}|.')
"""It errs on the high side for text: grids and numbers take a token for each character."""


def fitted(options: Mapping[str, Json], messages: Sequence[Json]) -> dict[str, Json]:
    """Return the options with room for the prompt and a reply, and with cutting turned off."""
    prompt = json.dumps([messages, options.get("tools")], ensure_ascii=False)
    reply = options.get("max_tokens") or options.get("max_completion_tokens") or 0
    needed = len(_TOKEN.findall(prompt.encode(errors="replace"))) + max(reply, _REPLY_TOKENS)
    # A power of two, since Ollama loads the model again whenever the size changes.
    window = 1 << (needed - 1).bit_length()
    body = {"truncate": False, "shift": False, **(options.get("extra_body") or {})}
    return {"num_ctx": window, **options, "extra_body": body}
