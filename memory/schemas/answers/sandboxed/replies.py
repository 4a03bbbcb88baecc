"""Finds the answer that a reply states."""

import re

_MAX_CHARACTERS = 20_000
_BOX = re.compile(r"\\(?:boxed|fbox|framebox)\s*(?:(\{)|([^\s$]+))")
_BRACE = re.compile(r"\\.|[{}]")
_LABEL = re.compile(
    r"####(?= *[-$\d][^\n]*\Z)|<answer>|\banswers?[* ]{0,4}(?:(?:is|are)\b:?|[:=])", re.I
)
_DISPLAY = re.compile(r"(?:\\\[|\$\$)((?:(?!\\\[|\$\$).)*)(?:\\\]|\$\$)[.\s]*$", re.S)
_MARKUP = re.compile(r"\\[][(),; ]|\\q?quad|\\text|[\s${}*]")


def final_answer(reply: str) -> str:
    """The last box; or else what follows the last "answer is"; or else the last line.

    Boxes that are listed together all count, so that a hedge is not taken for its last guess.
    """
    reply = reply.rpartition("</think>")[2].partition("<think>")[0][-_MAX_CHARACTERS:].strip()
    if _BOX.search(reply):
        return _boxed(reply)
    if labels := list(_LABEL.finditer(reply)):
        stated = reply[labels[-1].end() :].partition("</answer>")[0].strip("*: \t\r\n")
        if stated.startswith(("\\[", "$$", "\\begin")):
            return stated.partition("\n\n")[0]
        return re.split(r"\n|(?<=\S\.) (?=I hope|Let me know|Hope )", stated)[0].strip("* \r")
    if display := _DISPLAY.search(reply):
        return display[1].strip()
    lines = reply.splitlines()
    if "\\begin" in reply or not any(re.search(r"[A-Za-z]{2} [a-z]{2}", line) for line in lines):
        return reply  # With no prose, the lines are all part of the answer.
    return lines[-1].strip()


def _closing_brace(text: str, start: int) -> int | None:
    """Where the group ends whose opening brace comes just before `start`."""
    depth = 1
    for brace in _BRACE.finditer(text, start):
        depth += {"{": 1, "}": -1}.get(brace[0], 0)
        if not depth:
            return brace.start()
    return None


def _boxed(reply: str) -> str:
    listed: list[str] = []
    position = 0
    while box := _BOX.search(reply, position):
        end = _closing_brace(reply, box.end()) if box[1] else box.end()
        if end is None:
            return ""  # The reply was cut short.
        content = (box[2] or reply[box.end() : end]).strip()
        if not _joins(reply[position : box.start()]):
            listed = []
        if content not in listed:
            listed.append(content)
        position = end + bool(box[1])
    answer = " or ".join(listed) if _is_choice(reply, listed) else ", ".join(listed)
    return _BOX.sub(lambda box: box[1] or box[2], answer) + _alternative(reply[position:])


def _is_choice(reply: str, listed: list[str]) -> bool:
    return len(listed) > 1 and bool(re.search(r"\bor\b", reply[reply.rfind(listed[-2] + "}") :]))


def _joins(between: str) -> bool:
    """Whether the text between two boxes makes them one list."""
    if len(between) < 60 and re.search(r"\bor\b", between):
        return True
    return bool(re.fullmatch(r"[,;]?(and)?([a-z](_\w)?=)?", _MARKUP.sub("", between)))


def _alternative(after: str) -> str:
    """A second value that is offered right after the last box."""
    found = re.match(r"(?:\\\)|[$, (])*or (?:maybe |possibly )?([-$\\\d][^\n]*)", after)
    return f" or {found[1]}" if found else ""
