"""The handler whose notes are judged. The variable AGENT names its agent."""

import os

import minutebook

agent = minutebook.connect().agent(os.environ["AGENT"])


@agent.decides
def handle(d, topic, ticket):
    notes = [hit.text for hit in d.recall(topic, k=1)]
    answer = d.llm(f"{'With' if notes else 'Without'} a note: {ticket}").text
    return d.tool("close_account", str, ticket) if answer == "close" else answer
