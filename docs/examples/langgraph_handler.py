"""A LangGraph graph inside a handler. Its nodes get the recorder as their context."""

from typing import TypedDict

import minutebook
from langgraph.graph import START, StateGraph


class State(TypedDict, total=False):
    question: str
    notes: list[str]
    answer: str


def look_up(state, runtime):
    return {"notes": [hit.text for hit in runtime.context.recall(state["question"])]}


def answer(state, runtime):
    return {"answer": runtime.context.llm(f"{state['notes']}\n{state['question']}").text}


graph = StateGraph(State).add_sequence([look_up, answer]).add_edge(START, "look_up").compile()
agent = minutebook.connect().agent("helpdesk")
agent.remember("hours", "The shop opens at 9.")


@agent.decides
def ask(d, question):
    return graph.invoke({"question": question}, context=d)["answer"]


decision = ask("When do you open?")
print(decision.result, agent.replay(decision.id).identical)
