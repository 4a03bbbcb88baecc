"""The system message: the airline's policy, and the notes that were recalled."""

from pathlib import Path

POLICY = Path(__file__).with_name("policy.md")


def system(notes):
    parts = [POLICY.read_text(encoding="utf-8"), "## Notes", *(note.text for note in notes)]
    return {"role": "system", "content": "\n\n".join(parts)}
