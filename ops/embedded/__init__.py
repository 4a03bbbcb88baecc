"""Postgres, Valkey and workers that start on demand and outlive the command that started them."""

from minutebook.ops.embedded.supervisor import EmbeddedServices, ServiceStatus

__all__ = ["EmbeddedServices", "ServiceStatus"]
