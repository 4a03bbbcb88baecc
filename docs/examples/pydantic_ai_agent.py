"""A Pydantic AI agent. The lines marked + connect it to Minutebook."""

import asyncio

import minutebook  # +
from openai import AsyncOpenAI
from pydantic_ai import Agent
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

client = minutebook.connect().agent("support").wrap(AsyncOpenAI())  # +
bot = Agent(OpenAIChatModel("gpt-5", provider=OpenAIProvider(openai_client=client)))


@bot.tool_plain
def status(order: int) -> str:
    return f"Order {order} has shipped."


async def main():
    history = []
    for question in ("Where is order 7?", "And order 8?"):
        async with bot.run_stream(question, message_history=history) as run:
            print(await run.get_output())
            history = run.all_messages()


asyncio.run(main())
