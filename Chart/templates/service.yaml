# Serves /healthz, /readyz, /metrics and /webhooks/<namespace>/<project>
apiVersion: v1
kind: Service
metadata:
  {{- include "agentsession.metadata" . | nindent 2 }}
spec:
  selector:
    {{- include "agentsession.selector" . | nindent 4 }}
  ports:
    - {name: http, port: 8080, targetPort: http}
