"""The program in the agent's container, and in the short pods that read its volume.

`commands` wires it up, `link` talks to the operator, and `worker` is the main loop. The folders:

    setup/    the stages before the first turn
    agent/    the agent's process, its protocol and its turns
    git/      the clone and the session's branch, which `sync` drives for the main loop
    state/    the journal, the transcript and the reported status
    inspect/  looking at a volume without changing it
"""
