"""The recording proxy: providers' own APIs, with each call a decision of an agent."""

from minutebook.daemon.proxy.routes import add_proxy

__all__ = ["add_proxy"]
