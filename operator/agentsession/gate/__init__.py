"""The sidecar that holds the git credential, so that the agent's container never does.

It forwards fetches of the project's repositories and pushes of the session's branch, and refuses everything
else. It runs in every session's pod, so it avoids pydantic to save memory.
"""
