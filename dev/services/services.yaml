# A string.Template, filled in by __init__.py.
apiVersion: v1
kind: ConfigMap
metadata: {name: gitea}
data:
  app.ini: |
    RUN_USER = agent
    WORK_PATH = /data
    [server]
    ROOT_URL = $gitea_url/
    DISABLE_SSH = true
    OFFLINE_MODE = true
    LFS_START_SERVER = true
    PUBLIC_URL_DETECTION = auto
    [database]
    DB_TYPE = sqlite3
    SQLITE_JOURNAL_MODE = WAL
    SQLITE_TIMEOUT = 30000
    LOG_SQL = false
    [security]
    INSTALL_LOCK = true
    [service]
    DISABLE_REGISTRATION = true
    [webhook]
    ALLOWED_HOST_LIST = private
    [actions]
    ENABLED = false
    [indexer]
    ISSUE_INDEXER_TYPE = db
    [cron.update_checker]
    ENABLED = false
    [log]
    LEVEL = Warn
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: gitea}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 10Gi}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: gitea}
spec:
  strategy: {type: Recreate}
  selector: {matchLabels: {app: gitea}}
  template:
    metadata: {labels: {app: gitea}}
    spec:
      enableServiceLinks: false
      terminationGracePeriodSeconds: 5
      securityContext:
        {runAsNonRoot: true, fsGroup: 1000, fsGroupChangePolicy: OnRootMismatch, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: gitea
          image: $image
          # Gitea adds the secrets that it generates to its settings, so it gets a copy of them.
          # dumb-init reaps orphaned git processes, which neither Gitea nor the native node's pause container does.
          command: [dumb-init, bash, -c, "mkdir -p /data/custom/conf && cp -n /settings/app.ini /data/custom/conf; chmod u+w /data/custom/conf/app.ini && exec gitea web"]
          env:
            - {name: GITEA_WORK_DIR, value: /data}
            - {name: HOME, value: /data}
            - {name: USER, value: agent}
          readinessProbe: {tcpSocket: {port: 3000}, periodSeconds: 1}
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: settings, mountPath: /settings}
          resources: {requests: {cpu: 200m}}
      volumes:
        - {name: data, persistentVolumeClaim: {claimName: gitea}}
        - {name: settings, configMap: {name: gitea}}
---
apiVersion: v1
kind: Service
metadata: {name: gitea}
spec:
  type: NodePort
  selector: {app: gitea}
  ports: [{port: 3000, nodePort: $gitea_port}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: model}
spec:
  selector: {matchLabels: {app: model}}
  template:
    metadata: {labels: {app: model}, annotations: {agentsession.dev/code: "$model_code"}}
    spec:
      securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: model
          image: $image
          command: [python, -m, dev.model.server]
          workingDir: /code
          readinessProbe: {tcpSocket: {port: 8080}, periodSeconds: 1}
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          volumeMounts: [{name: code, mountPath: /code/dev/model}]
          resources: {requests: {cpu: 50m}}
      volumes: [{name: code, configMap: {name: model}}]
---
apiVersion: v1
kind: Service
metadata: {name: model}
spec:
  type: NodePort
  selector: {app: model}
  ports: [{port: 8080, nodePort: $model_port}]
