"""Uses an agent's memory through MCP's official Python client."""

import asyncio
import os

from mcp import Client, StdioServerParameters

server = StdioServerParameters(command="minutebook", args=["mcp", "coder"], env=dict(os.environ))


async def main():
    async with Client(server) as client:

        async def call(tool, **arguments):
            return (await client.call_tool(tool, arguments)).structured_content

        await call("remember", name="tests", text="Run the tests with `pytest`.")
        hit = (await call("recall", query="How do I run the tests?"))["hits"][0]
        decision = await call(
            "record_decision", input="Run the tests.", result="pytest", used=[hit["revision"]]
        )
        await call("feedback", decision=decision["id"], score=0, note="It needs `ops/run`.")
        print((await call("counterexamples"))["counterexamples"][0]["summary"])
        proposal = await call("propose", name="tests", text="Run them with `ops/run pytest`.")
        print(proposal["state"])  # waiting: no gate can check this note, so a person must


asyncio.run(main())
