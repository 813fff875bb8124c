# This Kustomization is Ready once every session in its folder is Complete. Name it in the `dependsOn` of any
# Kustomization that must wait for them.
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: shop-sessions, namespace: flux-system}
spec:
  sourceRef: {kind: GitRepository, name: platform}
  path: ./sessions/shop
  targetNamespace: shop
  prune: true
  wait: true
  interval: 10m
  # A review can take longer than any timeout, so use a short one and let Flux retry.
  timeout: 2m
  retryInterval: 1m
  healthCheckExprs:
    - apiVersion: agentsession.dev/v1alpha1
      kind: AgentSession
      current: >-
        has(status.conditions) && status.conditions.exists(c, c.type == 'Complete' && c.status == 'True')
      failed: >-
        has(status.conditions) && status.conditions.exists(c, c.type == 'Stalled' && c.status == 'True')
    - apiVersion: agentsession.dev/v1alpha1
      kind: AgentProject
      current: >-
        has(status.conditions) && status.conditions.exists(c, c.type == 'Ready' && c.status == 'True')
