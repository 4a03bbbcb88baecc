"""Handlers with exceptions, concurrency, models, memory and other handlers."""

import asyncio
import errno
import json
from decimal import Decimal

from outside import DeclinedError, agent, fetch, mail, pay, stock
from values import Parcel

import minutebook


def fail(kind):
    raise {
        "own": DeclinedError("expired", Decimal("19.90")),
        "key": KeyError(812),
        "file": FileNotFoundError(errno.ENOENT, "No such file", "orders.csv"),
        "json": json.JSONDecodeError("Expecting value", "<html>", 0),
        "objects": ValueError({"field": "total"}, Decimal("-1")),
    }[kind]


@agent.decides
def catches(d, kind):
    try:
        d.tool("fail", fail, kind)
    except DeclinedError as error:
        return f"{error.code}: {error}"
    except (LookupError, OSError, ValueError) as error:
        return f"{type(error).__name__}: {error}"


@agent.decides
def lets_through(d, kind):
    d.tool("fail", fail, kind)


@agent.decides
def raises_itself(d):
    raise DeclinedError("limit", d.tool("fetch", fetch, 900))


@agent.decides
def returns_no_json(d):
    d.tool("fetch", fetch, 1)
    return object()


@agent.decides
def catches_a_refused_value(d):
    try:
        return d.tool("photo", lambda: b"\xff\xd8")
    except minutebook.MinutebookError:
        return "no photo"


async def quote(carrier, seconds):
    await asyncio.sleep(seconds)
    return carrier, Decimal("4.50")


@agent.decides
async def gathers(d):
    slow, quick, failed, reply = await asyncio.gather(
        d.tool("quote", quote, "post", 0.05),
        d.tool("quote", quote, "courier", 0),
        d.tool("fail", fail, "key"),
        d.llm("Which carrier?"),
        return_exceptions=True,
    )
    paid = await asyncio.gather(*(d.effect("pay", pay, price) for _, price in (slow, quick)))
    return slow + quick, str(failed), reply.text, paid


@agent.decides
async def gathers_chains(d):
    async def chain(carrier, seconds):
        _, price = await d.tool("quote", quote, carrier, seconds)
        return await d.tool("fetch", fetch, f"{carrier}: {price}")

    return await asyncio.gather(chain("post", 0.05), chain("courier", 0))


@agent.decides
def reasons(d):
    thought, _, answer = d.llm("Think: refund or decline?").text.partition("</think>")
    return thought.removeprefix("<think>"), answer


@agent.decides
def with_options(d, options):
    reply = d.llm([{"role": "user", "content": "Refund or decline?"}], **options)
    return reply.text, reply.finish, reply.output_tokens


@agent.decides
def returns_the_reply(d):
    return d.llm("Refund or decline?"), d.recall("refunds", k=1)


@agent.decides
def calls_tools(d):
    messages = [{"role": "user", "content": "Use a tool: is the lamp in stock?"}]
    reply = d.llm(messages, tools=[{"type": "function", "function": {"name": "stock"}}])
    (call,) = reply.tool_calls
    count = d.tool("stock", stock, **json.loads(call["function"]["arguments"]))
    messages += [
        {"role": "assistant", "content": reply.text, "tool_calls": reply.tool_calls},
        {"role": "tool", "tool_call_id": call["id"], "content": str(count)},
    ]
    return d.llm(messages).text


@agent.decides
def catches_a_model_error(d):
    try:
        return d.llm("Fail, please.").text
    except minutebook.ModelError as error:
        return error.bad_request


@agent.decides
def remembers(d, who, address):
    agent.remember("address", f"Ships to {address}.", subject=who)
    return d.effect("mail", mail, f"We now ship to {address}.")


@agent.decides
def recalls(d, who):
    found = agent.recall("ships to", subject=who) + d.recall("refunds", k=1)
    return [hit.text for hit in found]


@agent.decides
def recalls_what_it_wrote(d):
    agent.remember("holiday", "Closed on Mondays.")
    return [hit.text for hit in agent.recall("Mondays")]


@agent.decides
async def remembers_async(d, who):
    await agent.aio.remember("language", "Writes in Welsh.", subject=who)
    return [hit.text for hit in await agent.aio.recall("refunds", k=1)]


@agent.decides
def remembers_in_an_effect(d):
    return d.effect("note", agent.remember, "returns", "Returns are free.")


@agent.decides
def weighs(d, parcel: Parcel):
    return d.tool("fetch", fetch, parcel.weight * 2)


@agent.decides
def delegates(d, parcel):
    return d.tool("weighs", lambda: weighs(parcel).result)
