"""Proposing what a folder holds: a skill, or a rulebook with its executable."""

from pathlib import Path

from minutebook.daemon.files.skills import read_skill
from minutebook.daemon.files.text import read_text
from minutebook.daemon.service.learning.review import ProposalView
from minutebook.daemon.service.rulebooks.editing import propose_rulebook
from minutebook.daemon.service.skills.improving import propose_skill
from minutebook.daemon.session import Session
from minutebook.events.errors import MinutebookError

_RULEBOOK = ("rulebook.md", "executable.py")


def propose(
    session: Session,
    agent: str,
    folder: Path,
    *,
    reasoning: str = "",
    model: str | None = None,
    encoding: str | None = None,
) -> ProposalView:
    files = {path.name.lower(): path for path in folder.iterdir()} if folder.is_dir() else {}
    if "skill.md" in files:
        skill, name = read_skill(folder, encoding).folder(), folder.resolve().name
        return propose_skill(
            session, agent, skill, default_name=name, reasoning=reasoning, model=model
        )
    if missing := [name for name in _RULEBOOK if name not in files]:
        fault = f"has no {' or '.join(missing)}" if folder.is_dir() else "is not a folder"
        raise MinutebookError(
            f"{folder} {fault}. Give a folder with SKILL.md, or with rulebook.md and executable.py."
        )
    rulebook, executable = (read_text(files[name], encoding) for name in _RULEBOOK)
    return propose_rulebook(session, agent, rulebook, executable, reasoning=reasoning, model=model)
