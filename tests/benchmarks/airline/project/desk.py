"""An airline's support agent. Each customer turn is one decision."""

import json
import sys
from pathlib import Path

import booking
import prompts

import minutebook

MAX_REPLIES = 30
"""In one conversation."""

agent = minutebook.connect().agent("airline")


@agent.decides(files=[prompts.POLICY])
def answer(d, history, text):
    """Return the messages that this turn adds to the conversation."""
    system = prompts.system(d.recall(text, k=1))
    added = [{"role": "user", "content": text}]
    for _ in range(MAX_REPLIES - sum(message["role"] == "assistant" for message in history)):
        reply = d.llm([system, *history, *added], tools=booking.TOOLS)
        added.append(reply.message)
        added += [use_tool(d, call) for call in reply.tool_calls or ()]
        if not reply.tool_calls or added[-1]["name"] == booking.TRANSFER:
            break
    return added


def use_tool(d, call):
    name, arguments = call["function"]["name"], json.loads(call["function"]["arguments"])
    record = d.effect if name in booking.WRITES else d.tool
    try:
        content = record(name, booking.call, name, **arguments)
    except booking.RefusedError as error:
        content = f"Error: {error.reason}"
    return {"role": "tool", "tool_call_id": call["id"], "name": name, "content": content}


if __name__ == "__main__":
    for number, turns in enumerate(json.loads(Path(sys.argv[1]).read_bytes())):
        history = []
        for turn, text in enumerate(turns):
            history += answer(history, text, key=f"{number}/{turn}", subject=f"c-{number}").result
