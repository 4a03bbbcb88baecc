"""Starts the run's processes by forking one that has done their imports.

Importing the product and litellm takes seconds, and a run restarts hundreds of processes. The
launcher ends all that it started when its pipe closes, so nothing outlives a run that is killed.
"""

import ctypes
import gc
import importlib
import json
import os
import pkgutil
import resource
import signal
import subprocess
import sys
import threading
import time
import traceback
from contextlib import suppress
from pathlib import Path

import psutil

from tests.chaos.infrastructure import network

ROOT = Path(__file__).parents[3]
_PR_SET_CHILD_SUBREAPER = 36
_INHERITED = ("PATH", "HOME", "LD_LIBRARY_PATH", "XDG_CACHE_HOME", "PYTHONPATH")
_PRELOADED = (
    "minutebook.daemon.cli",
    "minutebook.daemon.api.app",
    "minutebook.daemon.api.server",
    "minutebook.daemon.client.connection",
    "minutebook.daemon.client.remote",
    "minutebook.daemon.console",
    "minutebook.daemon.experiments.rulebooks.running",
    "minutebook.workers.app",
    "celery.apps.worker",
    "celery.bin.celery",
    "celery.concurrency.prefork",
    "kombu.transport.redis",
    "rich.progress",
    "tests.chaos.traffic.world",
    "litellm",
    "openai.resources",
    "minutebook.daemon.bootstrap.worker",
    "celery.worker.consumer",
    # What litellm imports at its first call. It differs from release to release.
    "litellm._service_logger",
    "litellm.integrations.generic_api.generic_api_callback",
    "litellm.llms.github_copilot.per_user_auth",
    "litellm.proxy._types",
    "litellm.proxy.openai_files_endpoints.common_utils",
    "litellm.proxy.spend_tracking.savings",
)


class Launcher:
    """A context manager. Afterwards, `cpu_seconds` is what all of its processes used."""

    def __init__(self, *, preload=True):
        self._modules = _PRELOADED if preload else ()
        self._lock = threading.Lock()

    def __enter__(self):
        environment = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        environment |= {
            "LC_ALL": "C.UTF-8",
            "OMP_NUM_THREADS": "1",
            "OPENBLAS_NUM_THREADS": "1",
            "LITELLM_LOCAL_MODEL_COST_MAP": "True",
            "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
            "LITELLM_MODE": "PRODUCTION",
        }
        self._process = subprocess.Popen(
            [sys.executable, "-m", __name__, *self._modules],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            cwd=ROOT,
            env=environment,
            start_new_session=True,
        )
        return self

    def __exit__(self, *exception):
        self.cpu_seconds = float(self._process.communicate()[0])

    def start(self, function, arguments, *, environment, log, namespace):
        """Call `module:function` in a new process. Return the process, or None if it has ended."""
        order = [function, [str(one) for one in arguments], environment, str(log), namespace]
        with self._lock:
            print(json.dumps(order), file=self._process.stdin, flush=True)
            pid = int(self._process.stdout.readline())
        with suppress(psutil.NoSuchProcess):
            return psutil.Process(pid)
        return None


def execute(command):
    os.execv(command[0], command)


def _serve(modules):
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    for module in modules:
        with suppress(ModuleNotFoundError):
            importlib.import_module(module)
    gc.freeze()
    signal.signal(signal.SIGCHLD, _reap)
    try:
        for line in sys.stdin:
            print(os.fork() or _become(*json.loads(line)), flush=True)
    finally:
        while left := psutil.Process().children(recursive=True):
            for process in left:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            time.sleep(0.05)
            _reap()
    used = [resource.getrusage(who) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)]
    print(sum(usage.ru_utime + usage.ru_stime for usage in used))


def _reap(*_):
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


def _become(function, arguments, environment, log, namespace):
    status = 1
    try:
        os.setsid()
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(os.open(log, os.O_WRONLY | os.O_APPEND | os.O_CREAT), 1)
        os.dup2(1, 2)
        os.environ.update(environment)
        if namespace:
            network.enter(namespace)
        if safeguard := environment.get("CHAOS_WITHOUT"):
            pkgutil.resolve_name("tests.chaos.safeguards:REMOVALS")[safeguard]().start()
        status = pkgutil.resolve_name(function)(arguments) or 0
    except SystemExit as leaving:
        status = int(bool(leaving.code))
    except BaseException:  # noqa: BLE001 - the child must never return to the launcher's loop.
        traceback.print_exc()
    finally:
        sys.stdout.flush()
        os._exit(status)


if __name__ == "__main__":
    _serve(sys.argv[1:])
