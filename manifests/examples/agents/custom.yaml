# Any program in your image that speaks the Agent Client Protocol. Put the variables it needs in a Secret:
#   kubectl create secret generic shop-custom --from-literal=MY_AGENT_KEY=KEY
apiVersion: agentsession.dev/v1alpha1
kind: AgentProject
metadata:
  name: shop-custom
spec:
  repository:
    url: https://github.com/acme/shop
    secretName: shop-git
  agent:
    type: custom
    secretName: shop-custom
    image: registry.example.com/team/my-agent:1
    command: [my-agent, --acp]
