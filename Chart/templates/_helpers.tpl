{{- define "agentsession.name" -}}
{{- ternary .Release.Name (printf "%s-agentsession" .Release.Name) (contains "agentsession" .Release.Name) | trunc 58 | trimSuffix "-" }}
{{- end }}

{{- define "agentsession.selector" -}}
app.kubernetes.io/name: agentsession
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "agentsession.labels" -}}
{{ include "agentsession.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
{{- end }}

{{/* The metadata of an object that is named after the release, in the release's namespace. */}}
{{- define "agentsession.metadata" -}}
name: {{ include "agentsession.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "agentsession.labels" . | nindent 2 }}
{{- end }}

{{/* Quotes an environment variable's value, and escapes $ so that Kubernetes does not expand $(NAME). */}}
{{- define "agentsession.literal" -}}
{{ . | replace "$" "$$" | quote }}
{{- end }}

{{/* A role and its binding to the operator. If no namespace is given, both are cluster-wide. */}}
{{- define "agentsession.grant" -}}
{{- $kind := ternary "ClusterRole" "Role" (empty .namespace) }}
{{- range $object := list $kind (print $kind "Binding") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $object }}
metadata:
  name: {{ $.name }}
  {{- with $.namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels:
    {{- include "agentsession.labels" $.root | nindent 4 }}
{{- if eq $object $kind }}
rules:
  {{- include $.rules $.root | nindent 2 }}
{{- else }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ $.name }}}
subjects:
  - kind: ServiceAccount
    name: {{ include "agentsession.name" $.root }}
    namespace: {{ $.root.Release.Namespace | quote }}
{{- end }}
{{- end }}
{{- end }}
