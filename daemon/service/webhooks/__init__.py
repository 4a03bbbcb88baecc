"""Webhooks: signed messages that tell an operator's systems when an agent needs a person.

Workers do all of it, so an append pays nothing: `messages` finds what to say and queues it, and
`sending` delivers it. `managing` has the commands.

Nothing is sent for what happened before a webhook was added, for the history of a fork, import or
rebuild, or for a proposal or effect that is settled before a worker sees it. A restore sends what
was unsent at the backup, with the same ids. Each receiver has a thread of its own, so a slow one
delays nothing else. Redirects are not followed, and `Retry-After` is obeyed for up to an hour.

The secret and the whole URL are encrypted under the sealing key, which the workers therefore need.
Only the scheme, host and port are shown, so the rest of a URL may hold a token.
"""
