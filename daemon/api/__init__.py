"""The HTTP API. `catalog` lists what it offers; the server and the client both read that.

Keys. A key reaches the agents that it names. Forking needs one that reaches the new name, promotion
one that reaches the receiver, and erasure, holds and retention one that reaches the agent's parent
and forks. Events give `key:NAME` as their actor, so a name is never used twice. Revoking a key ends
its streams. Only an operator may send `reviewer` with feedback.

An agent key's `remember` is a proposal, and `as_agent` makes an operator's one too. It is refused
with 409 if learning is frozen or paused, the item is pinned, or a rollback took that text out, and
with 400 for a kind that has gates of its own. A write of other text replaces one that is waiting.

To record a decision as it goes, post to `decisions`, then to its `calls`, and then `close` it. With
each write send the decision's `nonce`, and as `after` the last `position` received, so that a
failover is noticed. `settle` and `feedback` take `expect`, a position that the caller last saw, and
answer 409 if it has changed. `calls` and `close` take `earlier`, a list of finished calls other
than effects, in rising order of `ordinal`, which are recorded in the same commit. If another
attempt has recorded calls in their place, the answer is 409 `overtaken`. A write that gives an
`attempt` is safe to send again with no `Idempotency-Key`.

Answers show secrets as `[redacted]`, with two exceptions: `reveal`, for an operator or a caller who
has the decision's own `key` and `input`, and `snapshot`, for an operator. `NaN` and `Infinity` are
given as strings, unless the request has `Minutebook-Non-Finite: literal`.

Any write but `heartbeat` takes an `Idempotency-Key` of up to 255 characters, which holds on every
server. A stored answer comes back with `Idempotent-Replayed: true`. A request that was refused, or
that wrote nothing, is tried afresh. Erasure drops stored answers, since they can quote its text.

Limits. A page has at most 10,000 entries. An item's name has 256 characters, and its text
1,000,000. A value nests 100 deep. On each server, a key may hold 64 streams and burst for five
seconds' worth of its rate. Slow requests, such as learning or verifying, run 16 at a time, and 8
for one agent. Runs, `declare` and bundles are left to the command line.
"""
