# Installs dependencies from a private registry, without giving the agent the registry's token:
#   kubectl create secret generic shop-npm --from-literal=NPM_TOKEN=TOKEN
apiVersion: agentsession.dev/v1alpha1
kind: AgentProject
metadata:
  name: shop-setup
spec:
  repository:
    url: https://github.com/acme/shop
    secretName: shop-git
  agent:
    type: claude-code
    secretName: shop-agent
  setup:
    secretName: shop-npm
    # The agent can read what the script writes. So the file holds only the variable's name, which npm expands.
    once: |
      echo '//npm.example.com/:_authToken=${NPM_TOKEN}' >/tmp/npmrc
      npm ci --userconfig /tmp/npmrc
    everyStart: |
      npm run mock-api >/tmp/mock-api.log 2>&1 &
