# A session to keep in git. It leaves out `state`, `messages` and `restores`, so that a sync does not undo
# `kubectl agent` commands. It also leaves out `ttlAfterEnd`, since a sync would recreate the deleted session.
apiVersion: agentsession.dev/v1alpha1
kind: AgentSession
metadata:
  name: drop-legacy-prices
spec:
  project: shop
  prompt: Remove the code that reads the legacy price table, and its tests.
  doneWhen: Merged
