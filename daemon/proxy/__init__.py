"""The recording proxy: providers' own APIs, with each call a decision of an agent.

Only the headers that choose an API's version and features are sent on, so the server's key decides
the organisation and project. Counting tokens, and fetching or cancelling a response, are forwarded
and are not decisions. Other endpoints are refused. A client that sends only ASCII headers can
percent-encode a subject or conversation after `UTF-8''`.

A request that names another agent's stored object gets the provider's error for an unknown id.
Ownership survives a restore, a rollback and an erasure, but is not passed to a fork or a bundle.
Hosted skills, connectors and the prompt cache are shared by all agents.
"""

from minutebook.daemon.proxy.routes import add_proxy

__all__ = ["add_proxy"]
