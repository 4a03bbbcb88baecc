"""A web server that loads the bot and then forks, as gunicorn's `--preload` does."""

import subprocess
import sys

import pytest

from tests.support.api import serving

BOT = """
import asyncio, multiprocessing, sys
import minutebook

def decider(agent):
    @agent.decides
    async def handle(d, n):
        return await d.tool("echo", lambda n: n, n)
    return handle

name, url, key = sys.argv[1:]
handlers = [decider(minutebook.connect(*given).agent(name)) for given in [(), (url, key)]]

def serve(first):
    return [asyncio.run(h(n, key=n)).result for n in range(first, first + 4) for h in handlers]

serve(0)
with multiprocessing.get_context("fork").Pool(3) as pool:
    answers = pool.map_async(serve, [10, 20, 30], 1).get(60)
assert answers == [[n // 2 for n in range(2 * k, 2 * k + 8)] for k in (10, 20, 30)], answers
serve(40)
"""


@pytest.mark.slow
def test_forked_processes_share_no_connection_or_thread(session, name, cli, tmp_path):
    (tmp_path / "bot.py").write_text(BOT)
    with serving(session) as api:
        command = [sys.executable, tmp_path / "bot.py", name, api.url, api.key().key]
        done = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
    assert done.returncode == 0, done.stderr
    assert len(cli("decisions", name)["decisions"]) == 20
