"""Polling that costs little, since many clusters may share two cores."""

import time

PATIENCE_SECONDS = 90
"""For the system to get going again. It takes a few seconds, on a machine that is not busy."""


def eventually(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.15)
    return True
