"""Whatever a handler does around the recorder, a rerun changes nothing, and says what it tried."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

BOT = """
import asyncio, contextlib, http.client, logging, shutil, socket, sqlite3, subprocess, tempfile
import threading, time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
import httpx, openai, psycopg

URL, DATABASE = os.environ["URL"], os.environ["MINUTEBOOK_DATABASE_URL"]
agent.remember("hours", "We open at 9.", initial=True)
os.makedirs(f"logs/{os.getpid()}")
log = logging.Logger("bot")
log.addHandler(logging.FileHandler(f"logs/{os.getpid()}/bot.log"))
ledger = open("ledger.txt", "a", buffering=1)
sdk = openai.OpenAI(base_url=URL, api_key="none")
pool = ThreadPoolExecutor(2)
session = sqlite3.connect("session.db", isolation_level=None)
session.execute("PRAGMA journal_mode = WAL")
session.execute("CREATE TABLE IF NOT EXISTS turns (text)")
session.execute("INSERT INTO turns VALUES (1)")

def store():
    with contextlib.closing(sqlite3.connect("other.db")) as db, db:
        db.execute("CREATE TABLE IF NOT EXISTS turns (text)")
        db.execute("INSERT INTO turns VALUES (2)")  # new SQLite

async def post():
    async with httpx.AsyncClient() as client:
        await client.post(URL)  # task

def stubborn():
    for _ in range(3):
        try:
            return httpx.post(URL)  # retry
        except BaseException:
            time.sleep(600)

def in_background():
    thread = threading.Thread(target=httpx.post, args=[URL])
    thread.start()  # thread

def harmless():
    print("Thinking.")
    log.error("Thinking.")
    os.makedirs("logs", exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "draft").write_text(Path("bot.py").read_text())
        Path(folder, "draft").rename(Path(folder, "final"))
    assert session.execute("SELECT count(*) FROM turns").fetchone()[0] > 0
    assert pool.submit(asyncio.run, asyncio.sleep(0, "awake")).result() == "awake"
    assert Path("~root").expanduser().name

ACTS = {
    "thread": in_background,
    "http": lambda: httpx.post(URL),  # http
    "sdk": lambda: sdk.models.list(),  # sdk
    "task": lambda: asyncio.run(post()),
    "pool": lambda: pool.submit(httpx.post, URL).result(),  # pool
    "dns": lambda: socket.gethostbyname("localhost"),  # dns
    "postgres": lambda: psycopg.connect(DATABASE).close(),  # postgres
    "write": lambda: Path("note.txt").write_text(str(time.time())),  # write
    "open file": lambda: ledger.write("paid\\n"),  # open file
    "delete": lambda: os.remove("spare.txt"),  # delete
    "rename": lambda: os.rename("a.txt", "b.txt"),  # rename
    "process": lambda: subprocess.run(["touch", f"made-{time.time()}"]),  # process
    "signal": lambda: os.kill(int(os.environ["TEST_PID"]), 28),  # signal
    "open SQLite": lambda: session.execute("INSERT INTO turns VALUES (1)"),  # open SQLite
    "new SQLite": store,
    "retry": stubborn,
}

@agent.decides
def handle(d, act):
    if act == "harmless":
        return harmless()
    with contextlib.suppress(Exception):
        ACTS[act]()
"""


@pytest.fixture
def requests(monkeypatch):
    """The paths that a server at `URL` has been asked for."""
    seen = []

    class Counting(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def answer(self):
            seen.append(self.path)
            self.send_response(200)
            self.send_header("Content-Length", "2")
            self.end_headers()
            self.wfile.write(b"{}")

        do_GET = do_POST = answer  # noqa: N815

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Counting) as server:
        monkeypatch.setenv("URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield seen
        server.shutdown()


def files():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def line_of(marker):
    lines = Path("bot.py").read_text().splitlines()
    return next(n for n, line in enumerate(lines, 1) if line.endswith(f"# {marker}"))


@pytest.mark.slow
def test_each_kind_of_call_is_blocked_and_named(project, isolation, requests, cli, monkeypatch):
    monkeypatch.setenv("TEST_PID", str(threading.main_thread().native_id))
    bot = project(BOT)
    for file in ("spare.txt", "a.txt"):
        Path(file).touch()
    decisions = {act: bot.handle(act).id for act in (*bot.ACTS, "harmless")}
    for file in ("spare.txt", "a.txt"):
        Path(file).touch()
    assert len(requests) == 6
    before = files(), cli.log(bot.agent.name)

    reruns = {act: bot.agent.replay(decision) for act, decision in decisions.items()}
    supposed = bot.agent.whatif(0)

    assert {rerun.isolation for rerun in reruns.values()} == {isolation}
    harmless = reruns.pop("harmless")
    assert harmless.identical, harmless.detail
    for act, rerun in reruns.items():
        assert rerun.status == "diverged", act
        assert f"bypasses the recorder: bot.py:{line_of(act)} " in rerun.detail, act
    assert "httpx.post(URL)" in reruns["http"].detail
    assert "connect to 127.0.0.1" in reruns["http"].detail
    assert (supposed.unknown, supposed.unchanged) == (len(reruns), 1)
    assert len(requests) == 6
    assert (files(), cli.log(bot.agent.name)) == before
    bot.ledger.close()


@pytest.mark.slow
def test_a_fork_cannot_use_the_connections_that_it_inherits(project, requests, installation):
    bot = project("""
        import contextlib, http.client, mmap, psycopg

        def build(database):
            web = http.client.HTTPConnection(os.environ["URL"].removeprefix("http://"))
            with open("counter", "w+b") as file:
                file.truncate(1)
                counter = mmap.mmap(file.fileno(), 1)
            other = minutebook.Agent(agent._backend, agent.name + "-2", agent._settings)

            @agent.decides
            def handle(d, act):
                with contextlib.suppress(Exception):
                    if act == "socket":
                        web.request("POST", "/pay")  # socket
                        web.getresponse().read()
                    elif act == "postgres":
                        database.execute("INSERT INTO payments VALUES (1)")  # postgres
                    elif act == "agent":
                        other._backend.call(items.remember, other.name, "a", "b")  # agent
                    else:
                        counter[0] += 1

            return handle, web

        from minutebook.daemon.service.control import items
    """)
    with bot.psycopg.connect(installation.database_url(), autocommit=True) as database:
        database.execute("CREATE TEMPORARY TABLE payments (amount int)")
        handle, web = bot.build(database)
        for act in ("socket", "postgres", "agent"):
            rerun = bot.agent.replay(handle(act).id)
            assert (rerun.status, rerun.isolation) == ("diverged", "fork")
            assert f"bot.py:{line_of(act)} " in rerun.detail
        bot.agent.replay(handle("mapped").id)
        assert database.execute("SELECT count(*) FROM payments").fetchone() == (1,)
    assert Path("counter").read_bytes() == b"\1"
    handle("socket")
    assert requests == ["/pay", "/pay"]
    web.close()


def test_the_kernel_refuses_what_goes_round_the_audit_hook(project, isolation):
    bot = project("""
        import ctypes

        @agent.decides
        def handle(d):
            return ctypes.CDLL(None).mkdir(b"made", 0o700)
    """)
    decision = bot.handle()
    Path("made").rmdir()
    assert bot.agent.replay(decision.id).result == -1
    assert not Path("made").exists()


def test_spans_are_not_exported(project, isolation, requests):
    bot = project("""
        from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
        from opentelemetry.sdk.trace import TracerProvider
        from opentelemetry.sdk.trace.export import SimpleSpanProcessor

        provider = TracerProvider(shutdown_on_exit=False)
        provider.add_span_processor(SimpleSpanProcessor(OTLPSpanExporter(os.environ["URL"])))

        @agent.decides
        def handle(d):
            with provider.get_tracer("bot").start_as_current_span("think"):
                return d.random()
    """)
    assert bot.agent.replay(bot.handle().id).identical
    assert len(requests) == 1


def test_a_replay_does_not_put_an_old_address_back(project, isolation):
    bot = project("""
        @agent.decides
        def handle(d, text):
            agent.remember("address", text, subject="ann")
    """)
    first = bot.handle("1 Elm Row", subject="ann")
    bot.handle("2 Oak Lane", subject="ann")
    assert bot.agent.replay(first.id).identical
    assert [hit.text for hit in bot.agent.recall("address", subject="ann")] == ["2 Oak Lane"]


def test_a_write_that_is_never_flushed_is_reported(project, isolation):
    bot = project("""
        ledger = open("ledger.txt", "a")
        ledger.write("opened")

        @agent.decides
        def handle(d, text):
            ledger.write(text)
    """)
    decisions = [bot.handle(text) for text in ("", "paid", "")]
    reruns = [bot.agent.replay(decision.id) for decision in decisions]
    assert [rerun.status for rerun in reruns] == ["identical", "diverged", "identical"]
    assert "file that was already open" in reruns[1].detail
    bot.ledger.close()
    assert Path("ledger.txt").read_text() == "openedpaid"
