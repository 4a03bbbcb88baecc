"""Templates, and the response that carries one. Whatever was stored is escaped, always."""

import json
import re
import secrets
from datetime import UTC, datetime
from urllib.parse import quote, urlencode

from fastapi import Request, Response
from fastapi.responses import RedirectResponse
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from minutebook.daemon.api.errors import status_of
from minutebook.daemon.console.exchanges import without_media
from minutebook.daemon.console.highlighting import highlight
from minutebook.events.encoding import Json
from minutebook.events.errors import MinutebookError

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_LONGEST_SHOWN = 50_000
_LINE = 100


def page(
    request: Request, template: str, /, *, error: MinutebookError | None = None, **values: object
) -> Response:
    """Render a template. Given an `error`, it says why a request was refused, with that status."""
    status = status_of(error)[0] if error else 200
    caller = getattr(request.state, "caller", None)
    html = _TEMPLATES.get_template(f"{template}.html.jinja").render(
        section=template,
        agent=request.path_params.get("agent"),
        key=caller.key if caller else None,
        may_change=caller is not None and caller.key.role == "operator",
        token=getattr(request.state, "token", ""),
        nonce=secrets.token_urlsafe(12),
        error=error,
        status=status,
        **values,
    )
    return Response(html.encode(errors="backslashreplace"), status, media_type="text/html")


def link(agent: str, *path: object, **query: object) -> str:
    """Return the URL of one of an agent's pages."""
    steps = "/".join(quote(str(step), safe="") for step in (agent, *path))
    given = {name: value for name, value in query.items() if value not in (None, "")}
    asked = urlencode(given, errors="surrogatepass")
    return f"/agents/{steps}?{asked}".removesuffix("?")


def go_to(url: str) -> Response:
    return RedirectResponse(url, 303)


def pretty(value: Json, indent: str = "") -> str:
    """Format JSON, keeping on one line whatever fits, so that a grid reads as a grid."""
    flat = json.dumps(value, ensure_ascii=False, default=str)
    if len(indent + flat) <= _LINE or not isinstance(value, dict | list | tuple):
        return flat
    inner = f"{indent}  "
    if isinstance(value, dict):
        lines = [f"{pretty(name)}: {pretty(part, inner)}" for name, part in value.items()]
    elif any(isinstance(part, dict | str) or len(str(part)) > _LINE // 4 for part in value):
        lines = [pretty(part, inner) for part in value]
    else:
        return flat
    return f"{flat[0]}\n{inner}" + f",\n{inner}".join(lines) + f"\n{indent}{flat[-1]}"


def _as_text(value: Json) -> str:
    return value if isinstance(value, str) else pretty(value)


def shown(value: Json, limit: int = _LONGEST_SHOWN) -> str:
    text = _as_text(value)
    return text if len(text) <= limit else f"{text[:limit]}…"


def _with_code(message: object) -> Markup:
    """Escape a message, and set what it has between backticks as code."""
    escaped = str(escape(message))  # On `Markup`, `re.sub` would escape the tags too.
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", escaped))


def _in_utc(time: datetime) -> str:
    return f"{time.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC"


_TEMPLATES = Environment(
    loader=PackageLoader("minutebook.daemon.console"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.globals |= {"link": link, "highlight": highlight}
_TEMPLATES.filters |= {"as_text": _as_text, "shown": shown, "with_code": _with_code}
_TEMPLATES.filters |= {"in_utc": _in_utc, "grouped": "{:,}".format, "without_media": without_media}
