"""Keeps Python's garbage collector out of a command's start and exit.

Imports make a few hundred thousand objects that live as long as the process. Searching them for
garbage, as they are made and again at exit, would be a third of a short command's time.
"""

import atexit
import gc

_FIRST_COLLECTION = 400_000
"""After how many new objects the collector first runs. From then on it runs as usual."""


def postpone_collection() -> None:
    usual = gc.get_threshold()

    def resume(phase: str, details: dict[str, int]) -> None:
        gc.set_threshold(*usual)
        gc.callbacks.remove(resume)

    gc.set_threshold(_FIRST_COLLECTION)
    gc.callbacks.append(resume)
    atexit.register(gc.freeze)
