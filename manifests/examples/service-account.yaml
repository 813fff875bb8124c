# Claude Code on Amazon Bedrock, with no API key: the pod's service account assumes an IAM role.
apiVersion: agentsession.dev/v1alpha1
kind: AgentProject
metadata:
  name: shop-bedrock
spec:
  repository:
    url: https://github.com/acme/shop
    secretName: shop-git
  agent:
    type: claude-code
    env:
      - {name: CLAUDE_CODE_USE_BEDROCK, value: "1"}
      - {name: AWS_REGION, value: us-east-1}
  podTemplate:
    spec:
      serviceAccountName: shop-bedrock
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: shop-bedrock
  annotations:
    eks.amazonaws.com/role-arn: arn:aws:iam::111122223333:role/shop-bedrock
