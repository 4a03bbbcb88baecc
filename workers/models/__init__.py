"""Language models by name: any of litellm's, or `relay:DIR`."""

from minutebook.workers.models.names import check_model, open_model, rates_of

__all__ = ["check_model", "open_model", "rates_of"]
