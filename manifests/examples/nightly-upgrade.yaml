# Upgrades dependencies each night. Set the repository, its two Secrets and the operator's image, then:
#   kubectl apply -n NAMESPACE -f nightly-upgrade.yaml
# A night is skipped while an earlier night's session is working or has an open pull request.
apiVersion: agentsession.dev/v1alpha1
kind: AgentProject
metadata:
  name: shop-nightly
spec:
  repository:
    url: https://github.com/acme/shop
    secretName: shop-git
  agent:
    type: claude-code
    secretName: shop-agent
  pullRequest:
    labels: [dependencies]
  # A session that changes nothing also completes, which is not worth a notification. Reactions are set per
  # project, so this job has a project of its own.
  reactions:
    all-complete: {action: none}
  # notify: {secretName: shop-notify}
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: nightly-upgrade
spec:
  schedule: "0 3 * * *"
  timeZone: Etc/UTC
  concurrencyPolicy: Forbid
  startingDeadlineSeconds: 3600
  jobTemplate:
    spec:
      backoffLimit: 2
      activeDeadlineSeconds: 600
      template:
        spec:
          serviceAccountName: nightly-upgrade
          restartPolicy: Never
          securityContext:
            runAsNonRoot: true
            seccompProfile: {type: RuntimeDefault}
          containers:
            - name: run
              image: registry.example.com/team/agentsession-operator:0.3.0
              command: [kubectl, agent, run]
              args:
                - --project=shop-nightly
                - --skip-if-active=job=nightly-upgrade
                - --allow-empty
                - |
                  Upgrade the dependencies to their latest compatible versions.

                  Run the tests, fix what the upgrade breaks, and commit.
                  If everything is up to date, change nothing.
              resources:
                requests: {cpu: 50m, memory: 64Mi}
                limits: {memory: 256Mi}
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities: {drop: [ALL]}
              volumeMounts:
                - {name: tmp, mountPath: /tmp}
          volumes:
            - {name: tmp, emptyDir: {}}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: nightly-upgrade
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: nightly-upgrade
rules:
  - {apiGroups: [agentsession.dev], resources: [agentsessions], verbs: [list, create]}
  - {apiGroups: [agentsession.dev], resources: [agentprojects], verbs: [list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: nightly-upgrade
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: nightly-upgrade}
subjects:
  - {kind: ServiceAccount, name: nightly-upgrade}
