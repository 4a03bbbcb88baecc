"""Recorded conversations, and a loopback server that plays their model and their tools."""

import gzip
import json
from collections import deque
from itertools import pairwise

from tests.support.chat_server import Answer, ChatServer


def read(data):
    """Each conversation's messages. The first is the policy."""
    runs = json.loads(gzip.decompress((data / "conversations/airline.json.gz").read_bytes()))
    return [run["traj"] for run in runs]


def turns(conversation):
    """What the customer said. A last message that got no reply is left out."""
    return [said["content"] for said, _ in pairwise(conversation) if said["role"] == "user"]


class Playback(ChatServer):
    """Gives the recorded answers in order, and refuses any request but the recorded one."""

    def __init__(self, conversations, note):
        super().__init__("gpt-4o")
        self._note = note
        self.unplayed = deque(
            conversation[: index + 1]
            for conversation in conversations
            for index, message in enumerate(conversation)
            if message["role"] in ("assistant", "tool")
        )
        """For each answer, its conversation up to and including it."""

    def answer(self, call):
        policy, *history, due = self.unplayed.popleft()
        if due["role"] == "tool":
            (asked,) = history[-1]["tool_calls"]
            arguments = json.loads(asked["function"]["arguments"])
            if call.body == {"operation": due["name"], "arguments": arguments}:
                return Answer(raw={"content": due["content"]})
        elif call.messages and self._is_prompt(call.messages, policy, history):
            return Answer(due["content"], tool_calls=due.get("tool_calls"))
        return Answer("This is not the recorded request.", status=400)

    def _is_prompt(self, messages, policy, history):
        system, *rest = messages
        instructed = policy["content"] in system["content"] and self._note in system["content"]
        return instructed and list(map(_without_nulls, rest)) == list(map(_without_nulls, history))


def _without_nulls(message):
    return {key: value for key, value in message.items() if value is not None}
