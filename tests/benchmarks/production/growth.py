"""A step of the agent loop, and the memory of the loop and of a worker, as the log grows tenfold.

The two runs take turns, step by step. A step is the policy's choice in the sandbox, two commits and
the action. The worker's job is a lesson, which replays the rulebook on all the evidence.
"""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from queue import SimpleQueue

import psutil

from minutebook.daemon.experiments.rulebooks import running
from minutebook.daemon.service.rulebooks.run_request import RunRequest
from tests.benchmarks.production.reading import FLAT
from tests.benchmarks.support import played
from tests.benchmarks.support.figures import Figure, at_most
from tests.benchmarks.support.measuring import high_water, in_turns, peak_megabytes
from tests.support.lessons import Pupil

WARM_UP = 5


def run(lab):
    sizes, steps = played.sizes(lab), lab.sized(300)
    with ExitStack() as stack:
        urls = [stack.enter_context(played.log_of(lab, size)) for size in sizes]
        with ExitStack() as runs:
            sessions = [runs.enter_context(lab.session(url)) for url in urls]
            turns = [runs.enter_context(_stepping(one, WARM_UP + steps)) for one in sessions]
            times = in_turns(*turns, rounds=steps, warm_up=WARM_UP)
        daemon, worker = zip(*(_peaks(lab, url, steps) for url in urls), strict=True)
    for what, (short, long), unit, target in (
        ("A step", times, "ms", at_most(1.2)),
        ("Memory of `run`", daemon, "MB", FLAT),
        ("Memory of a worker in a lesson", worker, "MB", FLAT),
    ):
        yield Figure(f"{what}, {sizes[1]:,} events", long, unit, f"at {sizes[0]:,}", short, target)


@contextmanager
def _stepping(session, steps):
    """Yield a function that lets a run take one step, and waits for it."""
    allowed, taken = SimpleQueue(), SimpleQueue()

    def pause(*_):
        taken.put(None)
        allowed.get(timeout=600)

    def step():
        allowed.put(None)
        if taken.get():
            raise RuntimeError("the run ended early") from playing.exception()

    request = RunRequest(played.WORLD, max_actions=steps + 1, frozen=True)
    with ThreadPoolExecutor(1) as pool:
        playing = pool.submit(running.run, session, played.AGENT, request, pause)
        playing.add_done_callback(taken.put)
        taken.get()
        try:
            yield step
        finally:
            for _ in range(steps + 1):
                allowed.put(None)
        playing.result()


def _peaks(lab, url, steps):
    with lab.session(url, workers="1") as session:
        command = "run", played.AGENT, "--env", played.WORLD, "--max-actions", str(steps)
        daemon = peak_megabytes(*command, "--frozen")
        Pupil(session, session.store.find(played.AGENT)).learns()
        workers = psutil.Process(session.facilities.services()["workers"].pid)
        statuses = (Path(f"/proc/{child.pid}/status").read_text() for child in workers.children())
        return daemon, max(map(high_water, statuses))
