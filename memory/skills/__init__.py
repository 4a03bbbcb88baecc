"""The skill library of Memento-Skills: route a task to a skill, act, get feedback, and write.

A skill is an Agent Skills folder of up to 2,000 files and 32 MB. Import needs only a description,
takes loose YAML, redacts secrets, and refuses a folder with a link that leads out of it. Export
corrects a header that is not valid. It overwrites files, but deletes none and follows no link.

A rewrite must pass every test that the skill in force passes, even one that it dropped. The writer
sees the failed task's right answer, so a skill that quotes the task or its answer is refused. An
answer as short as `B` or `17` cannot be told from ordinary text.

Only a grant gives a script access, and `allowed-tools` does not. A grant of the network includes
loopback. It is for one revision, since new instructions can misuse old scripts. Gates run with no
access, and calls of granted scripts are recorded as effects.
"""
