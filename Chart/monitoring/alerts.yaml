# A Prometheus rule file. docs/operations.md has a runbook entry under each alert's name.
groups:
  - name: agentsession
    rules:
      - alert: AgentSessionNoLeader
        expr: absent(agentsession_leader{job="agentsession"} == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The operator has no leader, so no session starts and no review reaches an agent.
      - alert: AgentSessionQueueBacklog
        expr: max by (job) (agentsession_queue_depth{job="agentsession"}) > 100
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} sessions are in the operator's work queue."
      - alert: AgentSessionSlowStarts
        expr: |
          histogram_quantile(0.9,
            sum by (job, le) (rate(agentsession_start_seconds_bucket{job="agentsession"}[30m]))
          ) > 300
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: More than 10% of session starts take over five minutes.
      - alert: AgentSessionUnreadableObjects
        expr: max by (job, namespace, kind) (agentsession_unreadable_objects{job="agentsession"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The operator can't read {{ $value }} {{ $labels.kind }} objects in {{ $labels.namespace }}."
      - alert: AgentSessionProjectFailing
        expr: |
          max by (job, namespace, project, condition) (
            agentsession_project_condition{job="agentsession", condition!="WithinBudget"}
          ) == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.condition }} is false for project {{ $labels.namespace }}/{{ $labels.project }}."
      - alert: AgentSessionForgeQuotaLow
        expr: |
          min by (job, namespace, project) (
            agentsession_forge_quota_remaining{job="agentsession"}
            / agentsession_forge_quota_limit{job="agentsession"}
          ) < 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Project {{ $labels.namespace }}/{{ $labels.project }} has used over 90% of its forge's rate limit."
      - alert: AgentSessionDailyBudgetSpent
        expr: |
          max by (job, namespace, project) (
            agentsession_project_condition{job="agentsession", condition="WithinBudget"}
          ) == 0
        for: 5m
        labels: {severity: info}
        annotations:
          summary: "Project {{ $labels.namespace }}/{{ $labels.project }} has spent its daily budget, and starts no turn until midnight UTC."
      - alert: AgentSessionStuck
        expr: max by (job, namespace, project) (agentsession_sessions{job="agentsession", word="stuck"}) > 0
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "Project {{ $labels.namespace }}/{{ $labels.project }} has had stuck sessions for an hour."
      - alert: AgentSessionWorkspacesKept
        expr: max by (job, namespace) (agentsession_workspaces_kept{job="agentsession"}) > 0
        for: 1d
        labels: {severity: info}
        annotations:
          summary: "{{ $value }} volumes in {{ $labels.namespace }} are kept because they may hold unsaved work."
