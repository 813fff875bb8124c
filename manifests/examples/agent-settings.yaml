# Sets a model, environment variables, standing instructions, an MCP server and more memory.
apiVersion: agentsession.dev/v1alpha1
kind: AgentProject
metadata:
  name: shop-settings
spec:
  repository:
    url: https://github.com/acme/shop
    secretName: shop-git
  agent:
    type: claude-code
    secretName: shop-agent
    model: claude-sonnet-4-5
    env:
      - {name: CI, value: "true"}
    instructions: |
      Run `make test` before each commit. Never edit the files under generated/.
    mcpServers:
      - name: tracker
        url: https://tracker.example.com/mcp
        headers:
          - {name: Authorization, value: "Bearer ${TRACKER_TOKEN}"} # A key of the Secret shop-agent.
  resources:
    requests: {cpu: "2", memory: 4Gi}
    limits: {memory: 8Gi}
