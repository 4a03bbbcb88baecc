"""A model that is a folder: a person or an outside agent answers each request with a file."""

import base64
import fcntl
import hashlib
import itertools
import json
import math
import os
import signal
import sys
import tempfile
import time
import uuid
from contextlib import suppress
from pathlib import Path

from minutebook.events.decoding import NotTextError, decode
from minutebook.events.encoding import Json
from minutebook.events.errors import MinutebookError
from minutebook.events.redaction import redact
from minutebook.memory.apis.base import assistant, json_object, objects, tool_call
from minutebook.memory.model import RETRY_OPTIONS, Message, ModelError, Reply, Request, Stream
from minutebook.workers.models import reasoning

_POLL_SECONDS = 0.05
_SETTLE_SECONDS = 0.5
_EMPTY_SETTLE_SECONDS = 5.0
_CHARACTERS_PER_TOKEN = 4
_TOKENS_PER_IMAGE = 350
_PNG = "data:image/png;base64,"
_NOT_FOR_THE_READER = {"drop_params", "extra_headers", "timeout", *RETRY_OPTIONS}
_HOW_TO_CALL = (
    "To call tools, answer with this JSON alone: "
    '{"tool_calls": [{"name": "a_tool", "arguments": {"a_field": "a value"}}]}'
)


class Relay:
    """Writes `PURPOSE-001.request.md`, and waits for `PURPOSE-001.reply.md`."""

    def __init__(self, folder: Path, *, timeout: float) -> None:
        self._folder = folder
        self._timeout = timeout

    def complete(self, request: Request) -> Reply:
        timeout = request.options.get("timeout") or self._timeout
        images: dict[str, bytes] = {}
        prompt = _prompt(request, images)
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            for name, image in images.items():
                (self._folder / name).write_bytes(image)
            path = self._post(request.purpose, prompt.encode(errors="backslashreplace"))
            text = decode(self._await(path, timeout), path)
        except NotTextError as error:
            raise ModelError(str(error)) from error
        except OSError as error:
            raise ModelError(f"the relay cannot use {self._folder}: {error.strerror}") from error
        thought, answer = reasoning.split_whole(text)
        said = _said(answer) if request.options.get("tools") else assistant(answer)
        return Reply(
            said.content,
            input_tokens=_tokens(prompt) + _TOKENS_PER_IMAGE * len(images),
            output_tokens=_tokens(text),
            tool_calls=said.extra.get("tool_calls"),
            reasoning=thought,
            message=said.as_json(),
        )

    def stream(self, request: Request) -> Stream:
        reply = self.complete(request)
        if reply.text:
            yield reply.text
        yield reply

    def _post(self, purpose: str, prompt: bytes) -> Path:
        """Publish the request under the first free number, and return where its reply belongs."""
        draft = self._folder / f".{uuid.uuid4().hex}.tmp"
        try:
            draft.write_bytes(prompt)
            for number in itertools.count(1):
                path = self._folder / f"{purpose}-{number:03}.request.md"
                reply = self._folder / f"{purpose}-{number:03}.reply.md"
                try:
                    os.link(draft, path)  # Atomic, and unlike a rename it never overwrites.
                    break
                except FileExistsError:
                    # A job that was restarted goes back to waiting for its own question.
                    if not reply.exists() and path.read_bytes() == prompt:
                        break
        finally:
            draft.unlink(missing_ok=True)
        return reply

    def _await(self, path: Path, timeout: float) -> bytes:
        deadline = time.monotonic() + timeout
        while (data := _read_finished(path)) is None:
            if time.monotonic() > deadline:
                raise ModelError(f"nobody wrote {path} within {timeout:g} seconds")
            time.sleep(_POLL_SECONDS)
        return data


def check_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise MinutebookError(
            f"The relay cannot write to {folder} ({error.strerror}). Name a writable folder."
        ) from error


def _prompt(request: Request, images: dict[str, bytes]) -> str:
    """Show the messages, and then the options. Put any images in `images`, by file name."""
    options = {k: v for k, v in request.options.items() if k not in _NOT_FOR_THE_READER}
    if options.pop("functions", None) and not request.options.get("drop_params"):
        raise ModelError(
            "the relay cannot take `functions`. Give them as `tools`.", bad_request=True
        )
    sections = [(one.role.title(), _shown(one, images)) for one in request.messages]
    if tools := options.pop("tools", None):
        listed = "\n".join(json.dumps(tool, ensure_ascii=False) for tool in tools)
        sections.append(("Tools", f"{listed}\n\n{_HOW_TO_CALL}"))
    if options:
        sections.append(("Options", json.dumps(redact(options), indent=2, ensure_ascii=False)))
    return "\n".join(f"# {title}\n\n{content}\n" for title, content in sections)


def _shown(message: Message, images: dict[str, bytes]) -> Json:
    content = message.content
    if isinstance(content, list):
        content = "\n\n".join(_part(part, images) for part in content)
    if not (calls := objects(message.extra.get("tool_calls"))):
        return content
    called = json.dumps(
        {"tool_calls": [call.get("function") for call in calls]}, ensure_ascii=False
    )
    return f"{content or ''}\n{called}".strip()


def _part(part: Json, images: dict[str, bytes]) -> str:
    match part:
        case {"type": "text", "text": str(text)}:
            return text
        case {"image_url": {"url": str(url)}} if url.startswith(_PNG):
            with suppress(ValueError):
                image = base64.b64decode(url.removeprefix(_PNG))
                images[name := f"image-{hashlib.sha256(image).hexdigest()[:12]}.png"] = image
                return f"![]({name})"
    return json.dumps(part, ensure_ascii=False)


def _said(answer: str) -> Message:
    asked = enumerate(objects(json_object(answer).get("tool_calls")), 1)
    calls = [tool_call(f"call_{n}", one.get("name"), one.get("arguments")) for n, one in asked]
    return assistant("" if calls else answer, calls)


def _read_finished(path: Path) -> bytes | None:
    """Return the file's bytes once it has stopped changing, and no writer has it open."""
    try:
        file = path.open("rb")
    except FileNotFoundError:
        return None
    with file:
        if _has_writer(file.fileno()):
            return None
        data = file.read()
        # A time far in the future is another machine's clock, and would never settle.
        age = abs(time.time() - os.fstat(file.fileno()).st_mtime)
    return data if age >= (_SETTLE_SECONDS if data else _EMPTY_SETTLE_SECONDS) else None


def _has_writer(fd: int) -> bool:
    """Whether a process has the file open for writing. If so, Linux refuses a read lease on it."""
    if sys.platform == "linux":
        try:
            # If a writer comes before we close the file, the default signal would kill us.
            fcntl.fcntl(fd, fcntl.F_SETSIG, signal.SIGURG)
            fcntl.fcntl(fd, fcntl.F_SETLEASE, fcntl.F_RDLCK)
        except OSError as error:  # Other errors mean no leases here: not our file, or not local.
            return isinstance(error, BlockingIOError)
    return False


def _tokens(text: str) -> int:
    return math.ceil(len(text) / _CHARACTERS_PER_TOKEN)
