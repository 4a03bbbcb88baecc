"""Postgres, Valkey and workers that start on demand and outlive the command that started them."""

from minutebook.ops.embedded.service import ServiceStatus
from minutebook.ops.embedded.supervisor import EmbeddedServices

__all__ = ["EmbeddedServices", "ServiceStatus"]
