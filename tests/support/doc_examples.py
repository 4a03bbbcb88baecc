"""Runs the examples on a page of the docs, as a reader who pastes them in would."""

import os
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from textwrap import dedent

ROOT = Path(__file__).parents[2]

_PART = re.compile(
    r"^#+ (?P<heading>[^\n]+)$|^ *```(?P<language>\w*)[^\n]*\n(?P<code>.*?)^ *```$", re.M | re.S
)
_INTERPRETERS = {"python": (sys.executable,), "sh": ("bash", "-euo", "pipefail"), "js": ("node",)}
_SUFFIXES = {"python": ".py", "sh": ".sh", "js": ".js"}


@dataclass(frozen=True)
class Block:
    heading: str
    language: str
    code: str


def blocks(page, language=None, under=None):
    """The fenced blocks of `page` ("README.md"), in one language or under one heading."""
    found, heading = [], ""
    for part in _PART.finditer((ROOT / page).read_text(encoding="utf-8")):
        if part["heading"]:
            heading = part["heading"]
        elif language in (None, part["language"]) and under in (None, heading):
            found.append(Block(heading, part["language"], dedent(part["code"])))
    assert found, f"{page} has no such block"
    return found


def program(name):
    """A file of `docs/examples/`, as a block."""
    path = ROOT / "docs/examples" / name
    language = next(known for known, suffix in _SUFFIXES.items() if suffix == path.suffix)
    return Block(name, language, path.read_text(encoding="utf-8"))


def run(examples, folder, name="example", **variables):
    """Run blocks of one language as one script, saved in `folder`. Return what it prints."""
    (language,) = {block.language for block in examples}
    script = folder / f"{name}{_SUFFIXES[language]}"
    script.write_text("\n".join(block.code for block in examples), encoding="utf-8")
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    done = subprocess.run(
        [*_INTERPRETERS[language], script.name],
        cwd=folder,
        env={**os.environ, "PATH": path, **variables},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, f"{done.stdout}\n{done.stderr}"
    return done.stdout
