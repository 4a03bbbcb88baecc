"""What an operator does with the library: import, export, list, and grant access."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from importlib import resources
from pathlib import Path

from minutebook.daemon.files.skills import find_skills, read_skill, write_skill
from minutebook.daemon.service import lookup, validation
from minutebook.daemon.session import Session
from minutebook.events.errors import MinutebookError, NotFoundError
from minutebook.events.redaction import REDACTED, redact
from minutebook.events.types.skills import AccessGranted
from minutebook.memory.items import Revision
from minutebook.memory.sandbox import Access
from minutebook.memory.skills.skill import SKILL, File, Skill, SkillError
from minutebook.memory.skills.specification import strict
from minutebook.projections import proposals, skills
from minutebook.projections.memory import Memory

STARTERS = Path(str(resources.files("minutebook.memory.skills") / "starters"))


@dataclass(frozen=True, slots=True)
class SkillMessage:
    name: str
    """The name of a skill, or of a folder that is not a valid skill."""
    message: str


@dataclass(frozen=True, slots=True)
class Imported:
    version: int
    imported: int
    skills: list[str]
    unchanged: list[str]
    """The skills that the library already held with the same content."""
    refused: list[SkillMessage]
    warnings: list[SkillMessage]


@dataclass(frozen=True, slots=True)
class Exported:
    version: int
    exported: int
    folders: list[str]
    refused: list[SkillMessage]
    warnings: list[SkillMessage]


@dataclass(frozen=True, slots=True)
class SkillView:
    name: str
    description: str
    files: list[str]
    uses: int
    success_rate: float | None
    """Its success rate since it was last rewritten."""
    access: Access


@dataclass(frozen=True, slots=True)
class Skills:
    version: int
    skills: list[SkillView]


@dataclass(frozen=True, slots=True)
class SkillFile:
    name: str
    path: str
    text: str | None
    """None for a binary file."""
    size: int


def import_skills(
    session: Session, agent: str, folder: Path, reason: str = "", encoding: str | None = None
) -> Imported:
    """Adopt every skill under a folder, in one version. A bad one does not stop the rest."""
    found, refused = _gather(folder, encoding)
    if not found:
        causes = " ".join(f"{remark.name}: {remark.message}" for remark in refused)
        raise MinutebookError(f"{folder} holds no skill. {causes or 'Each needs a SKILL.md.'}")
    stored = [redacted(skill) for skill in found]
    warnings = [r for pair in zip(found, stored, strict=True) for r in _losses(*pair)]
    with session.writing(agent, create=True) as tx:
        held = {r.item.name: r for r in skills.library(tx, tx.version())}
        same = [s.name for s in stored if s.name in held and held[s.name].item == s.item()]
        new = [proposals.write(tx, s.item(), cause=None) for s in stored if s.name not in same]
        if new:
            proposals.adopt_as_operator(tx, [revision.added() for revision in new], reason)
        granted = skills.grants(tx)
        for name in (revision.item.name for revision in new):
            if name in held and held[name].position in granted:
                warnings.append(SkillMessage(name, "It has changed, so its grant has lapsed."))
        names = [skill.name for skill in stored]
        return Imported(tx.version(), len(names), names, same, refused, warnings)


def export_skills(
    session: Session, agent: str, folder: Path, at: int | datetime | None = None
) -> Exported:
    """Write each general skill as a folder that meets the specification."""
    with session.reading(agent) as memory:
        version = memory.resolve(at)
        library = [Skill.of(revision.item) for revision in skills.library(memory, version)]
    folder.mkdir(parents=True, exist_ok=True)
    taken: set[str] = set()
    written, refused, warnings = [], [], []
    # A valid name goes first, so that no corrected one takes it.
    for skill in sorted(library, key=lambda skill: strict(skill).name != skill.name):
        valid = strict(skill, taken)
        taken.add(valid.name)
        try:
            others = write_skill(folder / valid.name, replace(skill, text=valid.text).folder())
        except SkillError as error:
            refused.append(SkillMessage(skill.name, str(error)))
            continue
        written.append(valid.name)
        warnings += [
            SkillMessage(skill.name, f"It breaks the specification: {f}.") for f in valid.faults
        ]
        if others:
            left = f"Its folder also holds {', '.join(others)}, which the skill does not."
            warnings.append(SkillMessage(skill.name, left))
    return Exported(version, len(written), sorted(written), refused, warnings)


def listing(session: Session, agent: str, at: int | datetime | None = None) -> Skills:
    with session.reading(agent) as memory:
        version, granted = memory.resolve(at), skills.grants(memory)
        library = skills.library(memory, version)
    return Skills(version, [_view(r, granted.get(r.position, Access())) for r in library])


def read_file(
    session: Session, agent: str, name: str, path: str, at: int | datetime | None = None
) -> SkillFile:
    with session.reading(agent) as memory:
        folder = Skill.of(_find(memory, memory.resolve(at), name).item).folder()
    if path not in folder:
        raise NotFoundError(f"The skill {name!r} has no {path!r}. It has {', '.join(folder)}.")
    return SkillFile(name, path, folder[path].text, len(folder[path].content))


def grant(
    session: Session,
    agent: str,
    name: str,
    *,
    network: bool = False,
    readable: Sequence[Path] = (),
    writable: Sequence[Path] = (),
    reason: str = "",
) -> SkillView:
    """Set what a skill's scripts may reach, until it is rewritten. Grant nothing to revoke it."""
    access = Access(network, _folders(readable), _folders(writable))
    with session.writing(agent) as tx:
        revision = _find(tx, tx.version(), name)
        tx.append(
            AccessGranted(
                key=revision.key,
                revision=revision.position,
                network=network,
                readable=access.readable,
                writable=access.writable,
                reason=reason,
            )
        )
    return _view(revision, access)


def redacted(skill: Skill) -> Skill:
    """Return the skill with its secrets redacted, as the log will hold it."""
    item = skill.item()
    name, text, data = redact([item.name, item.text, item.data])
    return Skill.of(replace(item, name=name, text=text, data=data))


def no_such_skill(agent: str, name: str) -> str:
    return f"No skill is named {name!r}. `minutebook skills list {agent}` lists them."


def _find(memory: Memory, version: int, name: str) -> Revision:
    if not (found := lookup.named(memory, version, name, SKILL, None)):
        raise NotFoundError(no_such_skill(memory.agent.name, name))
    return found[0]


def _gather(root: Path, encoding: str | None) -> tuple[list[Skill], list[SkillMessage]]:
    found: dict[str, tuple[Skill, str]] = {}
    refused = []
    for folder in find_skills(root):
        place = folder.name if root.is_relative_to(folder) else folder.relative_to(root).as_posix()
        try:
            skill = read_skill(folder, encoding)
            validation.checked(skill.item())
            first, its_place = found.setdefault(skill.name, (skill, place))
            if first != skill:
                raise SkillError(f"{its_place} is named {skill.name!r} too. Rename one.")
        except MinutebookError as error:
            refused.append(SkillMessage(place or str(root), str(error)))
    return [skill for skill, _ in found.values()], refused


def _losses(given: Skill, stored: Skill) -> list[SkillMessage]:
    kept: dict[str, File] = stored.folder()
    changed = [redact(path) for path, file in given.folder().items() if kept.get(path) != file]
    message = f"What looks like a secret in {', '.join(changed)} is stored as {REDACTED}."
    return [SkillMessage(stored.name, message)] if changed else []


def _folders(paths: Sequence[Path]) -> tuple[str, ...]:
    for path in paths:
        if not path.is_dir():
            raise MinutebookError(f"{path} is not a folder. Name one that exists.")
        if len(path.resolve().parts) == 1:
            raise MinutebookError("The whole file system cannot be granted. Name a folder in it.")
    return tuple(str(path.resolve()) for path in paths)


def _view(revision: Revision, access: Access) -> SkillView:
    skill, stats = Skill.of(revision.item), revision.stats
    uses, rate = int(stats.get("uses", 0)), stats.get("success_rate")
    return SkillView(skill.name, skill.description, list(skill.files), uses, rate, access)
