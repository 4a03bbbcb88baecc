import os
import time
from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from minutebook.events.errors import MinutebookError
from minutebook.memory.model import Message, ModelError, Request
from minutebook.workers.models import check_model, open_model
from minutebook.workers.models.relay import Relay


def ask(folder, text="Why?", purpose="reflect", timeout=20):
    request = Request(purpose, (Message("system", "Be brief."), Message("user", text)))
    return Relay(folder, timeout=timeout).complete(request)


def record(path, data):
    path.write_bytes(data)
    os.utime(path, (0, 0))


def appeared(path):
    while not path.exists():
        time.sleep(0.01)
    return path


def test_a_request_is_readable_and_a_half_written_reply_is_not_read(tmp_path):
    with ThreadPoolExecutor() as pool:
        future = pool.submit(ask, tmp_path)
        request = appeared(tmp_path / "reflect-001.request.md").read_text()
        assert request == "# System\n\nBe brief.\n\n# User\n\nWhy?\n"
        with (tmp_path / "reflect-001.reply.md").open("w") as file:
            print("Be", end="", file=file, flush=True)
            assert not wait([future], timeout=1).done
            file.write("cause.")
        reply = future.result()
    assert (reply.text, reply.output_tokens, reply.cost) == ("Because.", 2, None)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_any_editor_will_do(tmp_path, encoding):
    record(tmp_path / "reflect-001.reply.md", "é\r\nb".encode(encoding))
    assert ask(tmp_path).text == "é\nb"


def test_a_reply_that_is_not_utf_8_is_refused(tmp_path):
    record(tmp_path / "reflect-001.reply.md", "a\né!".encode("cp1252"))
    with pytest.raises(ModelError, match=r"reply\.md, line 2: this is not UTF-8"):
        ask(tmp_path)


def test_a_stream_is_one_piece_and_reasoning_is_kept_apart(tmp_path):
    record(tmp_path / "decide-001.reply.md", b"<think>Hm.</think>\nYes.")
    piece, reply = Relay(tmp_path, timeout=20).stream(Request("decide", (Message("user", "?"),)))
    assert (piece, reply.text, reply.reasoning) == ("Yes.", "Yes.", "Hm.")
    assert reply.message == {"role": "assistant", "content": "Yes."}


def test_options_are_shown_or_refused(tmp_path):
    def send(**options):
        Relay(tmp_path, timeout=20).complete(Request("decide", (), options=options))

    with pytest.raises(ModelError, match="cannot take `functions`"):
        send(functions=[{"type": "function"}])
    with pytest.raises(ModelError, match=r"within 0\.01 seconds"):
        send(response_format={"type": "json_object"}, api_key="hunter2-hunter2", timeout=0.01)
    request = (tmp_path / "decide-001.request.md").read_text()
    assert '"type": "json_object"' in request
    assert "hunter2" not in request


def test_tools_are_shown_and_may_be_called(tmp_path):
    record(tmp_path / "decide-001.reply.md", b'{"tool_calls": [{"name": "pay", "arguments": {}}]}')
    earlier = Message("assistant", None, {"tool_calls": [{"function": {"name": "find"}}]})
    request = Request("decide", (earlier,), options={"tools": [{"function": {"name": "pay"}}]})
    (call,) = Relay(tmp_path, timeout=20).complete(request).tool_calls
    assert call["function"] == {"name": "pay", "arguments": "{}"}
    shown = (tmp_path / "decide-001.request.md").read_text()
    assert ('"find"' in shown, '"pay"' in shown) == (True, True)


def test_an_empty_reply_is_a_reply(tmp_path):
    record(tmp_path / "reflect-001.reply.md", b"")
    assert ask(tmp_path).text == ""


def test_a_folder_of_replies_plays_by_purpose_and_order(tmp_path, model):
    for name in ("reflect-001", "reflect-002", "judge-001"):
        record(tmp_path / f"{name}.reply.md", name.encode())
    model.play(tmp_path)
    for name in (f"relay:{tmp_path}", model.name):
        requests = [Request(p, (Message("user", "?"),)) for p in ("reflect", "judge", "reflect")]
        texts = [open_model(name, timeout=20).complete(request).text for request in requests]
        assert texts == ["reflect-001", "judge-001", "reflect-002"]


def test_requests_made_at_once_get_their_own_replies(tmp_path):
    with ThreadPoolExecutor(8) as pool:
        futures = [pool.submit(ask, tmp_path, f"Q{n}") for n in range(8)]
        for n in range(1, 9):
            question = appeared(tmp_path / f"reflect-00{n}.request.md").read_text().split()[-1]
            (tmp_path / f"reflect-00{n}.reply.md").write_text(question)
        assert [future.result().text for future in futures] == [f"Q{n}" for n in range(8)]


def test_an_unanswered_request_is_not_posted_twice(tmp_path):
    for text in ("Why?", "Why?", "How?"):
        with pytest.raises(ModelError, match=r"nobody wrote .*reply\.md"):
            ask(tmp_path, text, timeout=0)
    assert sorted(p.name for p in tmp_path.iterdir()) == [
        f"reflect-00{n}.request.md" for n in (1, 2)
    ]


def test_the_folder_is_made_absolute_and_checked(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert check_model("relay:new/box") == f"relay:{tmp_path}/new/box"
    (tmp_path / "file").touch()
    with pytest.raises(MinutebookError, match="Name a writable folder"):
        check_model("relay:file")
    with pytest.raises(MinutebookError, match="relay:DIR"):
        check_model("relay:")
    with pytest.raises(ModelError, match="cannot use"):
        ask(tmp_path / "file")
