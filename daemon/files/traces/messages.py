"""Reads the messages, replies and tools of other systems, in the form of Chat Completions."""

from itertools import groupby

from minutebook.events.encoding import Json, as_text
from minutebook.memory.apis import CHAT, MESSAGES, RESPONSES
from minutebook.memory.apis.base import Body, assistant, mapping, objects, parsed, string, tool_call

_ROLES = {"human": "user", "ai": "assistant", "model": "assistant"}


def chat_messages(value: Json) -> list[Body]:
    """Read messages as any of the three APIs, or OpenTelemetry's conventions, write them."""
    found = []
    for are_items, run in groupby(map(_with_role, objects(parsed(value))), _is_item):
        if are_items:  # Several of them can make one reply.
            found += [one.as_json() for one in RESPONSES.messages({"input": list(run)})]
        else:
            found += [one for message in run for one in _as_chat(message)]
    return found


def request(given: Json) -> list[Body]:
    if isinstance(given, str):
        return [{"role": "user", "content": given}]
    if not isinstance(given, dict):
        return chat_messages(given)
    if given and not {"messages", "input"} & given.keys():  # A message, or a template's values.
        return request([given] if "role" in given else as_text(given))
    instructions = given.get("system") or given.get("instructions")
    system = [{"role": "system", "content": instructions}] if instructions else []
    return chat_messages(system) + request(given.get("messages") or given.get("input") or [])


def reply(output: Json) -> Body | None:
    match output:
        case {"choices": [{"message": dict(message)}, *_]}:
            parts = chat_messages([{"role": "assistant"} | message])
        case {"output": list(items)} | [*items] if items := chat_messages(items):
            parts = items
        case {"role": _} | {"tool_calls": _} | {"type": "function_call"}:
            parts = chat_messages([{"role": "assistant"} | output])
        case None | "" | []:
            return None
        case _:  # Text, or a structured answer.
            return assistant(as_text(output)).as_json()
    said = [one for one in CHAT.messages({"messages": parts}) if one.role == "assistant"]
    return said[-1].as_json() if said else None


def _with_role(message: Body) -> Body:
    """LangChain gives the role as `type`, and may keep the rest under `data`."""
    if "role" not in message and message.get("type") in ("human", "ai", "system", "tool"):
        message = (mapping(message.get("data")) or message) | {"role": message["type"]}
    role = string(message.get("role")).strip().lower()
    return message | {"role": _ROLES.get(role, role)} if role else message


def _is_item(message: Body) -> bool:
    """Whether it is one of the items of OpenAI's Responses."""
    has_text = bool(_types(message) & {"input_text", "output_text"})
    bare = not string(message.get("role")) or message.get("type") == "function_call"
    return "parts" not in message and (bare or has_text)


def _types(message: Body) -> set[str]:
    return {string(part.get("type")) for part in objects(message.get("content"))}


def _as_chat(message: Body) -> list[Body]:
    if "parts" in message:
        return _from_parts(string(message.get("role")) or "user", objects(message["parts"]))
    if isinstance(message.get("content"), dict | int | float):
        message = message | {"content": as_text(message["content"])}
    if _types(message) & {"tool_use", "tool_result", "thinking"}:
        return [one.as_json() for one in MESSAGES.messages({"messages": [message]})]
    if calls := [c for c in objects(message.get("tool_calls")) if "args" in c]:  # LangChain's.
        listed = [tool_call(c.get("id"), c.get("name"), c["args"]) for c in calls]
        return [message | {"tool_calls": listed}]
    return [message]


def _from_parts(role: str, parts: list[Body]) -> list[Body]:
    def of_type(name: str) -> list[Body]:
        return [part for part in parts if part.get("type", "text") == name]

    text = "".join(string(part.get("content", part.get("text"))) for part in of_type("text"))
    if role == "assistant":
        calls = [tool_call(*map(p.get, ("id", "name", "arguments"))) for p in of_type("tool_call")]
        return [assistant(text, calls).as_json()]
    results = [
        {
            "role": "tool",
            "tool_call_id": p.get("id"),
            "content": as_text(p.get("response", p.get("result"))),
        }
        for p in of_type("tool_call_response")
    ]
    return results + ([{"role": role, "content": text}] if text or not results else [])


def tool(tool: Body) -> Body | None:
    """Give a tool's definition the form of Chat Completions."""
    if "function" in tool or not tool.get("name"):
        return tool if "function" in tool else None
    schema = tool.get("parameters") or tool.get("input_schema") or {"type": "object"}
    described = {"name": tool["name"], "description": string(tool.get("description"))}
    return {"type": "function", "function": described | {"parameters": schema}}
