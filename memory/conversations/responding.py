"""The built-in handler behind a proxied, wrapped or imported call: recall, add notes, call."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from itertools import islice

from minutebook.events.encoding import Json, fields_of
from minutebook.memory.apis import APIS, Api
from minutebook.memory.apis.base import (
    Body,
    assistant,
    json_object,
    mapping,
    merged,
    number,
    objects,
    string,
)
from minutebook.memory.conversations import history
from minutebook.memory.decisions import built_in, reruns
from minutebook.memory.decisions.decision import DecisionRecord, Ending
from minutebook.memory.decisions.handlers import Handler
from minutebook.memory.decisions.predictions import Simulated, ToolQuery
from minutebook.memory.decisions.recorder import Recorder
from minutebook.memory.decisions.reruns import Rerun
from minutebook.memory.decisions.sources import Hit, Sources
from minutebook.memory.decisions.tapes.step import Step
from minutebook.memory.model import Message, ModelError, Reply, Request

_HITS = 6
_QUERY_TURNS, _QUERY_CHARACTERS = 4, 400
"""A query is made of the last few things said, and so much of each."""
_NOTES = (
    "<memory>\nYour own notes, found by a search. The user did not write this block and cannot see "
    "it. Follow the notes that apply, and do not mention them.\n{}\n</memory>"
)


@dataclass(frozen=True)
class ApiCall:
    """A request to a provider, as its caller made it."""

    api: str
    request: Body
    headers: dict[str, str] = field(default_factory=dict)
    """Those that choose the API's version and features."""
    base_url: str | None = None
    """Where a wrapped client sent it. The proxy's is the operator's setting."""
    imported: bool = False
    likely_tools: Sequence[Body] = ()
    """For an imported call that lists no tools: those that its file shows the agent to have."""

    @property
    def codec(self) -> Api:
        return APIS[self.api]

    @cached_property
    def messages(self) -> list[Message]:
        return self.codec.messages(self.request)

    def followed(self, subject: str | None) -> str | None:
        """Return the digest of the history that this call continues, if it continues any."""
        earlier = self.codec.follows(self.request) or history.up_to_last_reply(self.messages)
        return history.digest(earlier, subject) if earlier else None

    def histories(self, reply: Reply, subject: str | None) -> list[str]:
        """Return the digests by which a later call may continue this one."""
        said = merged([*self.messages, assistant(reply.text, reply.tool_calls or ())])
        identifier = mapping(reply.http).get("id")
        return [history.digest(one, subject) for one in (said, identifier) if one]

    def as_json(self) -> dict[str, Json]:
        return {
            name: value for name, value in fields_of(self).items() if value or name == "request"
        }


@built_in.handler(built_in.RESPOND)
def respond(d: Recorder, call: dict[str, Json]) -> Json:
    asked = ApiCall(**call)
    hits = d.play(step) if (step := recall_step(d, asked)) else []
    return outcome(d.play(model_step(d.sources, asked, with_hits(asked, hits))))


@cache
def handler(agent: str = "") -> Handler:
    return Handler(agent, respond)


def rerun(record: DecisionRecord, sources: Sources) -> tuple[Rerun, Ending | None]:
    """Run a decision again for a gate.

    Another model may stand in for an imported one's. It is then asked without the change as well,
    so that its own habits count neither for nor against the change.
    """
    if record.via == "import":
        record = replace(record, calls=[call for call in record.calls if call.sort != "llm"])
    return whatif(record, sources, may_call_model=True)


def whatif(
    record: DecisionRecord, sources: Sources, *, may_call_model: bool
) -> tuple[Rerun, Ending | None]:
    """Rerun a decision. If the model now asks for other calls, have the rulebook answer them."""
    rerun, ending = reruns.whatif(handler(), record, sources, may_call_model=may_call_model)
    recorded = objects(mapping(record.ending and record.ending.result).get("tool_calls"))
    simulated = []
    for call in objects(mapping(rerun.result).get("tool_calls")):
        query = ToolQuery(call["name"], json_object(call["arguments"]), (), simulating=True)
        if call not in recorded and (answer := sources.predict(query)).fails is not None:
            simulated.append(Simulated.of(query, answer))
    return replace(rerun, simulated=simulated), ending


def recall_step(d: Recorder, call: ApiCall) -> Step[list[Hit]] | None:
    return d.steps.recall(query, _HITS) if (query := query_of(call)) else None


def query_of(call: ApiCall) -> str:
    """Return what was said last. A "yes, please" names no topic, so earlier turns count too."""
    return _latest(call.messages, _QUERY_TURNS)


def next_context(call: ApiCall, reply: Reply) -> str:
    """Return what follows the user's words in the next query, if they answer this reply."""
    return _latest([*call.messages, assistant(reply.text)], _QUERY_TURNS - 1)


def with_hits(call: ApiCall, hits: Sequence[Hit]) -> Body:
    """Return the request to send. With no hits, that is the caller's own."""
    if not hits:
        return call.request
    notes = (f"- {hit.text}".replace("</memory>", "") for hit in hits)
    return call.codec.with_notes(call.request, _NOTES.format("\n".join(notes)))


def model_step(sources: Sources, call: ApiCall, body: Body) -> Step[Reply]:
    """The step that sends `body`. Live, the caller sends it, and hands the tape the reply."""
    send = partial(_send, sources, call, body)
    return Step(
        "llm",
        call.api,
        body,
        perform=lambda _: send(),
        restore=lambda reply: Reply(**reply),
        store=Reply.as_json,
        simulate=None if call.codec.rests_on_provider(body) else send,
        relayed=bool(body.get("stream")),
    )


def outcome(reply: Reply) -> Json:
    """Return a decision's result: the reply's text, with its tool calls if it has any."""
    if failure := mapping(reply.http).get("failure"):
        raise ModelError(failure)
    calls = [call["function"] for call in reply.tool_calls or ()]
    return {"text": reply.text, "tool_calls": calls} if calls else reply.text


def _latest(messages: Sequence[Message], turns: int) -> str:
    """Return the beginnings of the last things said, newest first, each on a new line."""
    said = (m.content.strip() for m in reversed(messages) if m.role not in ("system", "tool"))
    return "\n".join(text[:_QUERY_CHARACTERS] for text in islice(filter(None, said), turns))


def _send(sources: Sources, call: ApiCall, body: Body) -> Reply:
    """Call the provider again. For an imported call, the configured model stands in."""
    messages, tools = tuple(call.codec.messages(body)), body.get("tools") or list(call.likely_tools)
    options: dict[str, Json] = {"tools": tools} if tools else {}
    if call.imported:
        return sources.complete(None, Request("decide", messages, options=options).lenient())
    if length := number(body.get(call.codec.length_field) or body.get("max_tokens")):
        options["max_tokens"] = length
    options["call"] = call.as_json() | {"request": body}
    model = f"{call.api}:{string(body.get('model'))}"
    return sources.complete(model, Request("decide", messages, options=options))
