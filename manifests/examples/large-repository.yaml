# A monorepo with a private submodule and LFS files, cloned without the old versions of its files.
apiVersion: agentsession.dev/v1alpha1
kind: AgentProject
metadata:
  name: monorepo
spec:
  repository:
    url: git@github.com:acme/monorepo.git # Reached over HTTPS, with the token.
    secretName: shop-git
    filter: blob:none
    lfs: true
    submodules: true
    alsoReads:
      - https://github.com/acme/design-system
  agent:
    type: claude-code
    secretName: shop-agent
  workspace:
    size: 50Gi
    storageClassName: fast
