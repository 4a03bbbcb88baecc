"""A tool loop on the OpenAI SDK, inside a handler. Retrying a turn never pays its refund twice."""

import json

import minutebook
from openai import OpenAI

agent = minutebook.connect().agent("support")
client = agent.wrap(OpenAI())

parameters = {"type": "object", "properties": {"order": {"type": "integer"}}}
tools = [{"type": "function", "function": {"name": "refund", "parameters": parameters}}]


def refund(order):
    print(f"Paying for order {order}.")  # Call your payment provider here.
    return f"Refunded order {order}."


@agent.decides
def turn(d, history):
    """Answer the last message of the history, and return the messages to add to it."""
    added = []
    while True:
        response = client.chat.completions.create(
            model="gpt-5", messages=history + added, tools=tools
        )
        reply = response.choices[0].message
        added.append(reply.to_dict())
        if not reply.tool_calls:
            return added
        for call in reply.tool_calls:
            result = d.effect("refund", refund, **json.loads(call.function.arguments))
            added.append({"role": "tool", "tool_call_id": call.id, "content": result})


def answer(history):
    """Give each turn its own key. The same history gives the same key, so a retry is recognised."""
    key = f"chat-7/{len(history)}"
    return turn(history, key=key, subject="customer-41", conversation="chat-7")


if __name__ == "__main__":
    history = []
    for text in ("Please refund order 7.", "Thank you."):
        history.append({"role": "user", "content": text})
        history += answer(history).result
        print(history[-1]["content"])

    retried = answer(history[:1])  # The first turn again. It calls no model, and pays nothing.
    print(retried.result[-1]["content"], agent.replay(retried.id).identical)
