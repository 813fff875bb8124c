"""The program in the agent's container, and in the short pods that read its volume.

`commands` starts the parts, `link` talks to the operator, and `main_loop` decides what to do next.

    setup/    the startup stages, which run before the first turn
    agent/    the agent's process, its protocol and its turns
    git/      the clone and the session's branch
    state/    the journal, the transcript and the reported status
    inspect/  the subcommands that read a volume without changing it
"""
