"""A LangGraph agent. The lines marked + connect it to Minutebook."""

import minutebook  # +
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from openai import DefaultHttpxClient

http = minutebook.connect().agent("support").wrap(DefaultHttpxClient())  # +


def status(order: int) -> str:
    """Say where an order is."""
    return f"Order {order} has shipped."


model = ChatOpenAI(model="gpt-5", streaming=True, http_client=http).bind_tools([status])  # +
builder = StateGraph(MessagesState)
builder.add_node("model", lambda state: {"messages": [model.invoke(state["messages"])]})
builder.add_node("tools", ToolNode([status]))
builder.add_edge(START, "model").add_edge("tools", "model")
graph = builder.add_conditional_edges("model", tools_condition).compile(InMemorySaver())

for question in ("Where are orders 6 and 7?", "And order 8?"):
    state = graph.invoke({"messages": [question]}, {"configurable": {"thread_id": "chat-7"}})
    print(state["messages"][-1].content)
