# A GitHub Actions workflow that runs a session and passes once its pull request is ready to merge.
# The CI machine needs kubectl, `kubectl agent`, and the role agentsession-session-author in the namespace.
name: Agent task
on:
  workflow_dispatch:
    inputs:
      task: {description: What the agent should do, required: true}
permissions: {}
jobs:
  session:
    runs-on: self-hosted
    timeout-minutes: 130
    env:
      NAMESPACE: shop
      PROJECT: shop
      SESSION: ci-${{ github.run_id }}-${{ github.run_attempt }}
      # The task is passed in a variable, so that the shell never reads it as code.
      TASK: ${{ inputs.task }}
    steps:
      - name: Run the session and wait
        run: |
          printf %s "$TASK" |
            kubectl agent run -n "$NAMESPACE" --project "$PROJECT" --name "$SESSION" --done-when Mergeable
          kubectl agent wait -n "$NAMESPACE" "$SESSION" --timeout 2h -o json
      - name: Stop the agent if the job is cancelled
        if: cancelled()
        run: kubectl agent kill -n "$NAMESPACE" "$SESSION"
