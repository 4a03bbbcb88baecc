import asyncio
import gc
from contextlib import suppress

import anthropic
import openai
import pytest

import minutebook
from tests.support.provider import Raw, Say, chat_chunk

ASKED = {"model": "m", "messages": [{"role": "user", "content": "Can I return a lamp?"}]}


def text_of(stream):
    return "".join(chunk.choices[0].delta.content or "" for chunk in stream)


def test_it_gives_the_same_type_and_leaves_the_original_alone(book, provider):
    for kind in (openai.OpenAI, openai.AsyncOpenAI, anthropic.Anthropic, anthropic.AsyncAnthropic):
        assert type(book.wrap(kind())) is kind
    plain = openai.OpenAI()
    book.wrap(book.wrap(plain)).chat.completions.create(**ASKED)
    gc.collect()
    plain.chat.completions.create(**ASKED)
    assert (len(provider.sent), len(book.decisions())) == (2, 1)
    with pytest.raises(minutebook.MinutebookError, match="cannot be wrapped"):
        book.wrap(object())


def test_other_endpoints_pass_unrecorded(book, provider):
    book.remember("lamps", "Lamps may be returned.")
    provider.answer = lambda _: Raw({"object": "list", "data": [{"id": "m"}]})
    assert [model.id for model in book.wrap(openai.OpenAI()).models.list()] == ["m"]
    assert book.decisions() == []


def test_about_labels_calls_and_keeps_tasks_apart(book, provider):
    book.remember("seat", "Ann likes an aisle seat.", subject="ann")
    client = book.wrap(anthropic.AsyncAnthropic())

    async def chat(subject):
        with book.about(subject=subject, conversation=f"with-{subject}") as block:
            async with client.messages.stream(**ASKED, max_tokens=9) as stream:
                assert await stream.get_final_text() == "Hello there."
        return block.decisions

    async def both():
        return await asyncio.gather(chat("ann"), chat("bob"))

    (ann,), (bob,) = asyncio.run(both())
    assert (book.why(ann).conversation, book.why(bob).subject) == ("with-ann", "bob")
    assert [len(book.why(one).items) for one in (ann, bob)] == [1, 0]
    assert sum("aisle" in sent.text for sent in provider.sent) == 1


def test_a_remote_client_records_too(api, name, provider, book):
    with minutebook.connect(api.url, api.key("agent", [name]).key) as remote:
        client = remote.agent(name).wrap(openai.OpenAI())
        client.chat.completions.create(**ASKED, extra_headers={"Minutebook-Subject": "ann"})
        later = [*ASKED["messages"], {"role": "assistant", "content": "Hello there."}]
        with remote.agent(name).about("ann"):
            text_of(client.chat.completions.create(model="m", messages=later, stream=True))
    first, second = book.decisions(subject="ann")
    assert first.conversation == second.conversation
    assert "minutebook-subject" not in provider.sent[0].headers
    assert book.replay(second.id).identical


def test_a_rerun_goes_only_where_this_process_is_set_to_call(book, provider, monkeypatch):
    book.wrap(openai.OpenAI()).chat.completions.create(**ASKED)
    version = book.remember("lamps", "Lamps may be returned.")
    for variable in ("OPENAI_API_BASE", "OPENAI_BASE_URL"):
        monkeypatch.setenv(variable, f"{provider.url}/elsewhere")
    with pytest.raises(minutebook.ModelError, match="Set OPENAI_API_BASE"):
        book.whatif(version, call_model=True)
    assert len(provider.sent) == 1


def test_in_a_handler_calls_and_marked_tools_are_steps(book, provider):
    client, paid = book.wrap(openai.OpenAI()), []

    @minutebook.tool
    def find(order: int) -> dict:
        return {"order": order}

    @minutebook.effect
    def refund(order: int, idempotency_key: str = "") -> str:
        paid.append(idempotency_key)
        return "done"

    @book.decides
    def handle(d, text):
        said = [client.chat.completions.create(**ASKED).choices[0].message.content]
        for chunk in client.chat.completions.create(**ASKED, stream=True):
            said += [chunk.choices[0].delta.content, find(len(said))]
        return said, refund(order=7)

    decision = handle("Hi")
    assert [call.sort for call in book.why(decision.id).calls].count("llm") == 2
    assert len(book.decisions()) == 1
    assert book.replay(decision.id).identical
    assert (len(provider.sent), len(paid), paid != [""]) == (2, 1, True)

    version = book.remember("lamps", "Lamps may be returned.")
    assert book.whatif(version, decision.id, call_model=True).unchanged == 1
    assert "Lamps may" in provider.sent[-1].text
    assert (refund(8), len(paid)) == ("done", 2)


@pytest.mark.parametrize(
    "answer", [Raw({"error": {"message": "Busy."}}, 500), Raw([chat_chunk(content="Y"), None])]
)
def test_a_handler_meets_the_same_failure_in_a_replay(answer, book, provider):
    provider.answer = lambda _: answer
    client = book.wrap(openai.OpenAI(max_retries=1))

    @book.decides
    def handle(d):
        try:
            return text_of(client.chat.completions.create(**ASKED, stream=True))
        except Exception as error:  # noqa: BLE001
            return type(error).__name__

    decision = handle()
    assert decision.result.endswith("Error")
    assert book.replay(decision.id).identical


@pytest.mark.parametrize("began", [False, True])
def test_a_time_out_in_a_handler_replays(began, book, provider):
    def slowly():
        yield chat_chunk(content="Yes")
        provider.hung_up.wait(3)

    provider.answer = lambda _: Raw(slowly()) if began else provider.hung_up.wait(3) or Say("Late")
    client = book.wrap(openai.AsyncOpenAI())

    @book.decides
    async def handle(d):
        said = []
        try:
            async with asyncio.timeout(1.5):
                async for chunk in await client.chat.completions.create(**ASKED, stream=True):
                    said.append(chunk.choices[0].delta.content)
        except TimeoutError:
            said.append("too slow")
        return said

    decision = asyncio.run(handle())
    assert decision.result == ["Yes"] * began + ["too slow"]
    rerun = book.replay(decision.id)
    assert rerun.identical, rerun.detail


def test_a_step_is_never_for_another_subject_or_agent(book, provider, name):
    client = book.wrap(openai.OpenAI())
    with minutebook.connect() as connection:
        anothers = connection.agent(f"{name}-2").wrap(openai.OpenAI())

        @book.decides
        def handle(d, subject_named, own):
            with book.about(subject_named):
                return (client if own else anothers).chat.completions.create(**ASKED).id

        with book.about("bob"):
            handle("ann", True, subject="ann")
            handle(None, True, subject="ann")
        for arguments in (("bob", True), (None, False)):
            with pytest.raises(openai.BadRequestError, match="another agent or subject"):
                handle(*arguments, subject="ann")
    assert len(provider.sent) == 2


def test_a_call_that_is_cancelled_at_any_point_ends_its_decision(book, provider):
    book.remember("lamps", "Lamps may be returned.")
    client = book.wrap(openai.AsyncOpenAI())

    async def impatient():
        await client.chat.completions.create(**ASKED)
        for milliseconds in range(2, 60, 6):
            with suppress(TimeoutError):
                await asyncio.wait_for(client.chat.completions.create(**ASKED), milliseconds / 1000)
        await asyncio.gather(*asyncio.all_tasks() - {asyncio.current_task()})

    asyncio.run(impatient())
    assert all(book.why(view.id).ending for view in book.decisions())


def test_a_key_that_an_answer_quotes_is_not_shown(book, provider, cli, name):
    key = "9f8e7d6c5b4a39281706f5e4d3c2b1a0"
    provider.answer = lambda _: Raw({"error": {"message": f"{key} is wrong."}}, 401)
    with pytest.raises(openai.AuthenticationError):
        book.wrap(openai.OpenAI(api_key=key)).chat.completions.create(**ASKED)
    assert key not in str(cli.log(name))


def test_a_reader_that_stops_at_the_finish_has_a_whole_answer(book, provider):
    with book.wrap(openai.OpenAI()).chat.completions.create(**ASKED, stream=True) as stream:
        next(chunk for chunk in stream if chunk.choices[0].finish_reason)
    assert book.why(book.decisions()[0].id).ending.result == "Hello there."


def test_an_effects_hidden_key_takes_no_other_arguments_place(book):
    @minutebook.effect
    def pay(amount, idempotency_key="", note="none"):
        return amount, bool(idempotency_key), note

    assert pay(3, "hello") == (3, False, "hello")
    assert book.decides(lambda d: pay(3, "hello"))().result == (3, True, "hello")
