"""How two revisions of a skill differ beyond SKILL.md, for a reviewer to read."""

from difflib import unified_diff
from hashlib import sha256

from minutebook.memory.items import Item
from minutebook.memory.skills.skill import File, Skill


def file_differences(old: Item | None, new: Item | None) -> list[str]:
    """Return the lines of a unified diff of each file that has changed."""
    before, after = (Skill.of(item).files if item else {} for item in (old, new))
    return [
        line
        for path in sorted({*before, *after})
        for line in unified_diff(
            file_lines(before.get(path)), file_lines(after.get(path)), path, path, lineterm=""
        )
    ]


def file_lines(file: File | None) -> list[str]:
    if file is None:
        return []
    if file.text is None:
        return [f"({len(file.content):,} bytes, SHA-256 {sha256(file.content).hexdigest()[:16]})"]
    return file.text.splitlines()
