# Health checks for Argo CD: a session is healthy once it is Complete. Merge this file into argocd-cm:
#   kubectl -n argocd patch configmap argocd-cm --patch-file argocd-health.yaml
data:
  resource.customizations.health.agentsession.dev_AgentSession: |
    local status = obj.status or {}
    if status.observedGeneration ~= obj.metadata.generation then
      return {status = "Progressing", message = "Waiting for the operator"}
    end
    local holds = {}
    for _, condition in ipairs(status.conditions or {}) do
      holds[condition.type] = condition.status == "True"
    end
    local session, health = status.session, "Progressing"
    if holds.Complete then
      health = "Healthy"
    elseif holds.Stalled then
      health = "Degraded"
    elseif obj.spec.state == "Suspended" or obj.spec.state == "Held" then
      health = "Suspended"
    end
    return {status = health, message = session.message or (session.state .. ": " .. session.reason)}
  resource.customizations.health.agentsession.dev_AgentProject: |
    local status = obj.status or {}
    if status.observedGeneration == obj.metadata.generation then
      for _, condition in ipairs(status.conditions or {}) do
        if condition.type == "Ready" and condition.status == "True" then
          return {status = "Healthy", message = ""}
        elseif condition.type == "Ready" then
          -- A missing Secret is not a failure yet: another controller often creates it a little later.
          local health = condition.reason == "SecretMissing" and "Progressing" or "Degraded"
          return {status = health, message = condition.message}
        end
      end
    end
    return {status = "Progressing", message = "Waiting for the operator"}
