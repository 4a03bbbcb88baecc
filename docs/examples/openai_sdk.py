"""An agent on the OpenAI SDK. The lines marked + connect it to Minutebook."""

import json

import minutebook  # +
from openai import OpenAI

agent = minutebook.connect().agent("support")  # +
client = agent.wrap(OpenAI())  # +

parameters = {"type": "object", "properties": {"order": {"type": "integer"}}}
tools = [{"type": "function", "function": {"name": "status", "parameters": parameters}}]
messages = []
for question in ("Where is order 7?", "And order 8?"):
    messages.append({"role": "user", "content": question})
    while messages[-1]["role"] != "assistant":
        with client.chat.completions.stream(
            model="gpt-5", messages=messages, tools=tools
        ) as stream:
            reply = stream.get_final_completion().choices[0].message
        messages.append(reply.to_dict())
        for call in reply.tool_calls or ():
            shipped = f"Order {json.loads(call.function.arguments)['order']} has shipped."
            messages.append({"role": "tool", "tool_call_id": call.id, "content": shipped})
    print(reply.content)
