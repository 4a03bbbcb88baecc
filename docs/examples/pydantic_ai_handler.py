"""A Pydantic AI agent inside a handler. A replay runs it again, and calls no model or tool."""

import minutebook
from openai import AsyncOpenAI
from pydantic_ai import Agent, RunContext
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

agent = minutebook.connect().agent("support")
provider = OpenAIProvider(openai_client=agent.wrap(AsyncOpenAI()))
bot = Agent(OpenAIChatModel("gpt-5", provider=provider))


@bot.tool
@minutebook.tool
def status(context: RunContext, order: int) -> str:
    return f"Order {order} has shipped."


@agent.decides
def handle(d, question):
    return bot.run_sync(question).output


if __name__ == "__main__":
    decision = handle("Where are orders 6 and 7?", subject="c-41", conversation="chat-7")
    print(decision.result, agent.replay(decision.id).identical)
