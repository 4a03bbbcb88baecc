"""An agent on the OpenAI Agents SDK. The lines marked + connect it to Minutebook."""

import asyncio

import minutebook  # +
from agents import Agent, Runner, function_tool, set_default_openai_client
from openai import AsyncOpenAI

set_default_openai_client(minutebook.connect().agent("support").wrap(AsyncOpenAI()))  # +


@function_tool
def status(order: int) -> str:
    return f"Order {order} has shipped."


async def main():
    bot, history = Agent(name="Support", tools=[status]), []
    for question in ("Where is order 7?", "And order 8?"):
        run = Runner.run_streamed(bot, [*history, {"role": "user", "content": question}])
        async for _ in run.stream_events():
            pass
        print(run.final_output)
        history = run.to_input_list()


asyncio.run(main())
