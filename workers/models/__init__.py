"""Language models by name: any of litellm's, or `relay:DIR`."""

from minutebook.workers.models.names import check_model, open_model, rates_of
from minutebook.workers.models.retrying import Retrying

__all__ = ["Retrying", "check_model", "open_model", "rates_of"]
