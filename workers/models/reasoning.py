"""Tells reasoning from the answer, for models that write both as one text."""

from collections.abc import Iterator

_TAGS = {"<think>": "</think>", "<thinking>": "</thinking>"}


def split(content: str) -> tuple[str, str]:
    """Return the reasoning that opens the content, and the answer. A later tag is only text."""
    start = content.lstrip()
    for opening, closing in _TAGS.items():
        if start.startswith(opening):
            reasoning, _, answer = start.removeprefix(opening).partition(closing)
            return reasoning, answer.lstrip()
    return "", content


def split_whole(content: str) -> tuple[str, str]:
    """Like `split`, but also where the chat template wrote the opening tag.

    That shows only at the closing tag, which is too late for a stream.
    """
    reasoning, closed, answer = content.partition("</think>\n")
    return (reasoning, answer.lstrip()) if closed and "<think>" not in reasoning else split(content)


def answer_pieces(content: Iterator[str]) -> Iterator[str]:
    """Yield the answer that `split` finds, each piece as soon as it cannot be reasoning."""
    head = ""
    for piece in content:
        head += piece
        start = head.lstrip()
        if any(tag.startswith(start) for tag in _TAGS):
            continue
        if split(head)[1]:
            break
        # Of the reasoning, keep only what may be part of its closing tag.
        opening = start[: start.index(">") + 1]
        closing = _TAGS[opening]
        head = opening + (closing if closing in start else start[len(opening) :][-len(closing) :])
    if answer := split(head)[1]:
        yield answer
    yield from filter(None, content)
