# Sessions run on dedicated nodes, each with a database as a sidecar, and all share one cache volume.
apiVersion: agentsession.dev/v1alpha1
kind: AgentProject
metadata:
  name: shop-pod-template
spec:
  repository:
    url: https://github.com/acme/shop
    secretName: shop-git
  agent:
    type: claude-code
    secretName: shop-agent
  podTemplate:
    metadata:
      labels: {team: shop}
    spec:
      nodeSelector: {pool: agents}
      tolerations:
        - {key: agents, operator: Exists, effect: NoSchedule}
      initContainers:
        - name: redis
          image: redis:7.4
          args: [--save, ""]
          restartPolicy: Always # A sidecar: it starts before the agent, and ends with it.
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
      containers:
        - name: agent
          volumeMounts:
            - {name: cache, mountPath: /cache}
      volumes:
        - name: cache
          persistentVolumeClaim: {claimName: shop-cache} # This claim must be ReadWriteMany.
