"""What users were told, and what they did in the world. It is kept outside the database."""

import json
import os
import threading
from collections import defaultdict
from pathlib import Path


class Journal:
    """Any process may add to it. An entry is one write, so a kill cannot leave half of one."""

    def __init__(self, path=None):
        self.path = Path(path or os.environ["CHAOS_JOURNAL"])
        self.path.touch()
        self._entries, self._read = defaultdict(list), 0
        self._reading = threading.Lock()

    def note(self, kind, **fields):
        with self.path.open("ab", buffering=0) as file:
            file.write(json.dumps([kind, fields]).encode() + b"\n")

    def decided(self, agent, key, decision, subject=None):
        told = {"id": decision.id, "result": decision.result}
        self.note("decided", agent=agent, key=key, subject=subject, **told)

    def entries(self, kind, **matching):
        with self._reading, self.path.open("rb") as file:
            file.seek(self._read)
            for line in file:
                if line.endswith(b"\n"):
                    found, fields = json.loads(line)
                    self._entries[found].append(fields)
                    self._read += len(line)
        return [entry for entry in self._entries[kind] if matching.items() <= entry.items()]
