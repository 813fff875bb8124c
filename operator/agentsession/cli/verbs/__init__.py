"""The verbs, one module each. Modules that start with `_` hold code that verbs share or have split off.

A verb's docstring is its help text, `configure` adds its options, and `run` carries it out.
"""

VERBS = {
    "init": "Create a project and its Secrets from the current git clone",
    "doctor": "Check the install, your permissions, storage, Secrets and the forge",
    "run": "Start a session",
    "ls": "List sessions, those that need a person first",
    "show": "Show a session's status, the reason for it, and what to do next",
    "logs": "Print a session's conversation",
    "diff": "Print what a session has changed",
    "wait": "Wait until sessions are complete, have failed or need a person",
    "send": "Send the agent a message",
    "answer": "Allow or deny the agent's permission request",
    "shell": "Hold a session and work in its workspace",
    "suspend": "Stop a session's pod until it is resumed",
    "resume": "Continue a suspended or held session",
    "kill": "End sessions, keeping any unsaved work",
    "restore": "Reopen an ended session",
    "workspaces": "List the volumes that outlive their sessions, and their unsaved work",
    "cleanup": "Reclaim the volumes whose work is all saved",
    "board": "Show all sessions on a live web page",
}
