"""Extracts the final answer from a model's reply: a JSON object, or Python source.

Replies are scanned left to right, and a whole answer is stepped over at once. So a tag inside an
answer is only text, and an answer inside reasoning is ignored.
"""

import json
import re
import textwrap
from collections.abc import Callable, Container
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from minutebook.memory.model import Reply

T = TypeVar("T")
Answer = TypeVar("Answer", bound=BaseModel)

PYTHON = ("python", "python3", "py")

_TAG = r"<(?P<closing>/?)(?P<tag>think|thinking|reasoning)>"
_OBJECT = r'\{\s*"(?P<key>[^"\n]*)"'
_BLOCK = r"(?P<fence>`{3,}|~{3,})[ \t]*(?P<language>\w*)[^\n`]*\n"
_BARE_CODE = re.compile(r'\s*(def |class |import |from |""")')
_REFUSAL = re.compile(r"(I['\u2019]m |I am )?sorry\b|I (can['\u2019]?t|cannot|won['\u2019]t)", re.I)
_DECODER = json.JSONDecoder(strict=False)  # Models put raw line breaks in strings.


class ReplyError(Exception):
    """The reply holds no usable answer. The message names the cause in one line."""


def json_answer(reply: Reply, schema: type[Answer]) -> Answer:
    """Return the last object that has any of the schema's fields.

    If that one is broken, an earlier draft does not stand in for it.
    """

    def read(text: str, start: re.Match[str]) -> tuple[object, int]:
        try:
            value, end = _DECODER.raw_decode(text, start.start())
        except (ValueError, RecursionError) as error:
            broken = ReplyError(f"the reply's JSON is malformed: {error}")
            return (broken if start["key"] in schema.model_fields else None), start.end()
        return (value if value.keys() & schema.model_fields else None), end

    answers, text = _scan(reply, _OBJECT, read)
    if not answers:
        raise _no_answer(f"JSON object with the fields {', '.join(schema.model_fields)}", text)
    if isinstance(answers[-1], ReplyError):
        raise answers[-1]
    try:
        return schema.model_validate(answers[-1])
    except ValidationError as error:
        raise ReplyError(f"the reply's JSON does not fit: {faults(error)}") from error


def python_answer(reply: Reply, *, defines: str) -> str:
    """Return the last Python block that defines the named function, or failing that the last."""
    definition = re.compile(rf"^def {re.escape(defines)}\(", re.M)
    whole = _whole_text(reply)
    if _BARE_CODE.match(whole) and definition.search(whole) and "\n```" not in whole:
        return whole  # Any tags in it are its own.
    blocks, text = _blocks(reply, {*PYTHON, ""})
    if blocks:
        return next(filter(definition.search, reversed(blocks)), blocks[-1])
    if definition.search(text):
        return text + "\n"
    raise _no_answer("Python code block", text)


def code_blocks(reply: Reply, languages: Container[str]) -> list[str]:
    """Return the fenced blocks in some languages, in order."""
    return _blocks(reply, languages)[0]


def faults(error: ValidationError) -> str:
    """Say in one line where an answer first fails its schema."""
    places = [(".".join(map(str, fault["loc"])), fault["msg"]) for fault in error.errors()[:3]]
    return " ".join("; ".join(f"{at}: {why}" if at else why for at, why in places).split())


def _blocks(reply: Reply, languages: Container[str]) -> tuple[list[str], str]:
    def read(text: str, start: re.Match[str]) -> tuple[str | None, int]:
        closing = re.compile(rf"^[ \t]*{start['fence']}+[ \t]*\r?$", re.M).search(text, start.end())
        body = text[start.end() : closing.start() if closing else None]
        wanted = start["language"].lower() in languages and body.strip()
        source = textwrap.dedent(body.replace("\r\n", "\n")) if wanted else None
        return source, closing.end() if closing else len(text)

    return _scan(reply, _BLOCK, read)


def _scan(
    reply: Reply, opening: str, read: Callable[[str, re.Match[str]], tuple[T | None, int]]
) -> tuple[list[T], str]:
    """Return the answers outside the reasoning, and the text that follows the reasoning.

    At each match of `opening`, `read` returns an answer or None, and where to go on from.
    """
    text = _whole_text(reply)
    pattern = re.compile(f"{_TAG}|{opening}")
    answers: list[T] = []
    position = visible = 0
    while match := pattern.search(text, position):
        position = match.end()
        if not match["tag"]:
            answer, position = read(text, match)
            if answer is not None:
                answers.append(answer)
        elif match["closing"]:  # Some chat templates write the opening tag themselves.
            answers, visible = [], position
        elif (end := text.find(f"</{match['tag']}>", position)) >= 0:
            position = visible = end + len(f"</{match['tag']}>")
        elif not text[visible : match.start()].strip():
            raise ReplyError("the reply was cut off in its reasoning, before any answer")
    return answers, text[visible:].strip()


def _whole_text(reply: Reply) -> str:
    if reply.finish == "refusal":
        raise ReplyError(f"the model refused: {_excerpt(reply.text)}")
    if reply.finish == "length":
        raise ReplyError("the reply was cut off at the token limit")
    if not reply.text.strip():
        raise ReplyError(f"the reply is empty{' after its reasoning' if reply.reasoning else ''}")
    return reply.text


def _no_answer(wanted: str, text: str) -> ReplyError:
    if not text:
        return ReplyError("the reply is empty after its reasoning")
    if _REFUSAL.match(text):
        return ReplyError(f"the model refused: {_excerpt(text)}")
    return ReplyError(f"the reply holds no {wanted}; it begins {_excerpt(text)}")


def _excerpt(text: str) -> str:
    return repr(" ".join(text.split())[:120]) if text.strip() else "it gave no reason"
