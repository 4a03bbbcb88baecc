"""Providers' own APIs: Chat Completions, Responses and Anthropic Messages.

One codec for each serves the proxy, wrapped clients, imported traces and reruns. A codec only
reads, and adds notes. What was exchanged is recorded as it was, and never translated.
"""

from minutebook.memory.apis.anthropic import AnthropicMessages
from minutebook.memory.apis.api import Api
from minutebook.memory.apis.chat import ChatCompletions
from minutebook.memory.apis.responses import Responses

CHAT, RESPONSES, MESSAGES = ChatCompletions(), Responses(), AnthropicMessages()
APIS: dict[str, Api] = {api.name: api for api in (CHAT, RESPONSES, MESSAGES)}

__all__ = ["APIS", "CHAT", "MESSAGES", "RESPONSES", "Api"]
