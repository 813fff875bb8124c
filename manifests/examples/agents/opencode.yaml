# opencode, with the key of any provider that it supports:
#   kubectl create secret generic shop-opencode --from-literal=ANTHROPIC_API_KEY=KEY
apiVersion: agentsession.dev/v1alpha1
kind: AgentProject
metadata:
  name: shop-opencode
spec:
  repository:
    url: https://github.com/acme/shop
    secretName: shop-git
  agent:
    type: opencode
    secretName: shop-opencode
    model: anthropic/claude-sonnet-4-5 # PROVIDER/MODEL
