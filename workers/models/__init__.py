"""Language models by name: any of litellm's, or `relay:DIR`.

litellm uses its bundled price list and reads no `.env` file. A model that is not in the list has an
unknown cost. Each HTTP request names its purpose in the header `X-Minutebook-Purpose`.

An option that would have no effect is an error, unless `drop_params=True` is given. A time-out, a
lost connection, 429 and 5xx are retried with back-off. A lack of credit and a bad key are not. A
stream is retried only before its first piece.

Where a chat template writes the opening `<think>` itself, a stream cannot tell reasoning from the
answer, so turn on the server's reasoning parser. litellm joins Anthropic's text blocks, so in a
reply's `message` they may change places with the blocks of hosted tools.
"""

from minutebook.workers.models.names import check_model, open_model, rates_of

__all__ = ["check_model", "open_model", "rates_of"]
