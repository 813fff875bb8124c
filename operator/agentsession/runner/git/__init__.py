"""Manages the clone and the session's branch.

`sync` decides when to act, `branch` runs the steps in order, and `work` describes the result for the
operator. `record` is what they store, and `messages` is what the agent is told. The steps are in the folders:

    clone/      creates the clone, and configures git for the agent
    reconcile/  brings what others did on the remote into the local branch
    push/       checks the agent's own pushes, and classifies rejected ones
    unsaved/    finds work that exists only on the volume
    remote/     fetches and pushes through the gate
    plumbing/   runs git, and reads commits and trees
"""
