"""A handler that streams its answer. Calling it returns an iterator with the decision's id.

If the reader stops early, the decision stays open, and can be retried under its key.
"""

import minutebook

agent = minutebook.connect().agent("chat")


@agent.decides
def answer(d, question):
    stream = d.stream(question)
    yield from stream
    d.remember("last-answer", stream.reply.text)


decision = answer("When do you open?", subject="c-41")
for text in decision:
    print(text, end="")
print("", agent.replay(decision.id).identical)
