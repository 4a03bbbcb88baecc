"""Splits text into words for full-text search, and into passages for embedding."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import islice

from minutebook.memory.items import Item
from minutebook.memory.rulebook.proposer import EXECUTABLE

PASSAGE_CHARACTERS = 800
MAX_PASSAGES = 32

_LONGEST_WORD = 256
_ACCENTS = re.compile("[\u0300-\u036f]")
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]+")
"""Thai, Lao, Burmese, Khmer, Japanese and Chinese do not mark where words end."""
_SUFFIXED = re.compile("[\uac00-\ud7a3]+")
"""Korean does, but joins particles to the word before, in whatever script that is."""
_WORD = re.compile(r"[^\W_]+")
_COMPOUND = re.compile(r"[^\W_]+(?:[-_./@:+#]{1,3}[^\W_]+)*")
_IDENTIFIER = re.compile(
    r"""
      [_@]                      # user_id, a@b.c
    | \d{4}                     # 40417
    | [^\W\d]\W?\d              # v2, err-4
    | \d\W?[^\W\d]{1,2}\d       # 3f2
    | \d\.\d+\.\d               # 1.2.3
    | \w[^\W\d][./:]+\w\w       # src/app.py
    """,
    re.VERBOSE,
)
_UNSENDABLE = re.compile("[\0\ud800-\udfff]")
_PASSAGE = re.compile(rf".{{1,{PASSAGE_CHARACTERS}}}(?= |$)|.{{{PASSAGE_CHARACTERS}}}")


def words(text: str) -> list[str]:
    """Return the distinct words of a text, in order, without case or accents.

    A compound such as ERR-4471 counts whole as well as in parts. Postgres's own parser is not used,
    since it reads that as "err" and the number -4471, and skips whatever looks like a tag.
    """
    plain = _ACCENTS.sub("", unicodedata.normalize("NFKD", text)).casefold()
    found = _words(unicodedata.normalize("NFC", plain))
    return list(dict.fromkeys(word[:_LONGEST_WORD] for word in found))


def _words(text: str) -> Iterator[str]:
    spaced = _UNSPACED.sub(" ", text)
    for form in dict.fromkeys([spaced, _SUFFIXED.sub(" ", spaced)]):
        for compound in _COMPOUND.findall(form):
            yield compound
            yield from _WORD.findall(compound)
    for run in _UNSPACED.findall(text):
        yield from run
        yield from _bigrams(run)
    for run in _SUFFIXED.findall(text):
        yield run[0]  # A noun may have one syllable.
        yield from _bigrams(run)


def _bigrams(run: str) -> Iterator[str]:
    return (run[start : start + 2] for start in range(len(run) - 1))


def is_identifier(word: str) -> bool:
    """Whether a word is an identifier, such as ERR-4471, which only an exact match should find."""
    return bool(_IDENTIFIER.search(word))


def passages(item: Item) -> list[str]:
    """Return the passages of an item to embed. The first begins with its name."""
    most = 1 if item.kind == EXECUTABLE else MAX_PASSAGES
    found = _PASSAGE.finditer(sanitise(f"{item.name}: {item.text}"))
    return [passage for match in islice(found, most) if (passage := match[0].strip())]


def sanitise(text: str) -> str:
    """Return the text on one line, without characters that UTF-8 or an embedder's API refuses."""
    return " ".join(_UNSENDABLE.sub("\ufffd", text).split())
