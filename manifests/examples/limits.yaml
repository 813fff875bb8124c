# Lower limits than the defaults. Reaching a limit pauses the work, and nothing is lost.
apiVersion: agentsession.dev/v1alpha1
kind: AgentProject
metadata:
  name: shop-limits
spec:
  repository:
    url: https://github.com/acme/shop
    secretName: shop-git
  agent:
    type: claude-code
    secretName: shop-agent
  limits:
    running: 5
    workingTime: 45m # Per session, counted from a person's last message.
    costUSD: 5 # Per session, counted from a person's last message.
    dailyCostUSD: 100 # For all of the project's sessions together.
