import sys
from importlib import import_module, invalidate_caches
from textwrap import dedent

import pytest

from minutebook.memory.decisions import handlers
from minutebook.workers.isolation.isolator import kept

HEADER = 'import os, minutebook\nagent = minutebook.connect().agent(os.environ["AGENT"])\n'


@pytest.fixture(params=["sandbox", "fork"])
def isolation(request, installation, monkeypatch):
    if request.param == "fork":
        monkeypatch.setenv("MINUTEBOOK_SANDBOX", "unsafe-none")
    return request.param


@pytest.fixture
def project(installation, name, tmp_path, monkeypatch):
    """Call this to write `bot.py` and other modules into the working folder, and import it."""
    monkeypatch.setenv("AGENT", name)
    monkeypatch.setenv("MINUTEBOOK_EMBEDDER", "none")
    monkeypatch.setattr(handlers, "defined", {})
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    written = []

    def write(bot, **modules):
        for module, source in {"bot": HEADER + dedent(bot), **modules}.items():
            (tmp_path / f"{module}.py").write_text(source)
            written.append(module)
        invalidate_caches()
        return import_module("bot")

    yield write
    kept.close()
    if "bot" in sys.modules:
        sys.modules["bot"].agent._backend.close()
    for module in written:
        sys.modules.pop(module, None)
