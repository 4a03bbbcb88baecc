"""An agent on the Anthropic SDK. The lines marked + connect it to Minutebook."""

import minutebook  # +
from anthropic import Anthropic

agent = minutebook.connect().agent("support")  # +
client = agent.wrap(Anthropic())  # +

schema = {"type": "object", "properties": {"order": {"type": "integer"}}}
settings = {"model": "claude-sonnet-5", "max_tokens": 1024}
settings["tools"] = [{"name": "status", "input_schema": schema}]
messages = []
for content in ("Where is order 7?", "And order 8?"):
    while content:
        messages.append({"role": "user", "content": content})
        with client.messages.stream(messages=messages, **settings) as stream:
            reply = stream.get_final_message()
        messages.append({"role": "assistant", "content": reply.content})
        uses = [block for block in reply.content if block.type == "tool_use"]
        content = [
            {"type": "tool_result", "tool_use_id": u.id, "content": "Shipped."} for u in uses
        ]
    print(reply.content[0].text)
