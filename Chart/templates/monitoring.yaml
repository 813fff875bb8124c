{{- define "agentsession.monitoring.metadata" -}}
{{ include "agentsession.metadata" . }}
  {{- with .Values.monitoring.labels }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
{{- end }}

{{- /* The job's name includes the namespace, so that the alerts check each release for a leader separately. */}}
{{- $job := printf "%s/%s" .Release.Namespace (include "agentsession.name" .) }}
{{- if .Values.monitoring.serviceMonitor }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "agentsession.monitoring.metadata" . | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "agentsession.selector" . | nindent 6 }}
  endpoints:
    - port: http
      # Keeps the metrics' own `namespace` label, which Prometheus would replace with the operator's namespace.
      honorLabels: true
      relabelings:
        - {action: replace, targetLabel: job, replacement: {{ quote $job }}}
{{- end }}
{{- if .Values.monitoring.alerts }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "agentsession.monitoring.metadata" . | nindent 2 }}
spec:
  {{- .Files.Get "monitoring/alerts.yaml" | replace "job=\"agentsession\"" (printf "job=%q" $job) | nindent 2 }}
{{- end }}
{{- if .Values.monitoring.dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "agentsession.monitoring.metadata" . | nindent 2 }}
    grafana_dashboard: "1"
data:
  agentsession.json: {{ .Files.Get "monitoring/dashboard.json" | quote }}
{{- end }}
