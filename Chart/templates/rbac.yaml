{{- define "agentsession.rules.sessions" -}}
- {apiGroups: [agentsession.dev], resources: [agentsessions], verbs: [get, list, watch, create, patch, delete]}
- {apiGroups: [agentsession.dev], resources: [agentprojects], verbs: [get, list, watch]}
- {apiGroups: [agentsession.dev], resources: [agentsessions/status, agentprojects/status], verbs: [patch]}
- {apiGroups: [""], resources: [pods], verbs: [get, list, watch, create, delete]}
- {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [get, list, watch, create, patch, delete]}
- {apiGroups: [""], resources: [secrets], verbs: [get{{ if .Values.githubApps.enabled }}, create, patch{{ end }}]}
- {apiGroups: [events.k8s.io], resources: [events], verbs: [create]}
{{- if .Values.networkPolicy.enabled }}
- {apiGroups: [networking.k8s.io], resources: [networkpolicies], resourceNames: [agentsession], verbs: [get, create, patch]}
{{- end }}
{{- end }}

{{- /*
The rights in the operator's own namespace. `create` has separate rules because Kubernetes can't limit it to a
name. `list` and `watch` of the Lease are for kopf's timer, which asks for that one Lease by name.
*/}}
{{- define "agentsession.rules.own" -}}
{{- $name := include "agentsession.name" . -}}
- {apiGroups: [""], resources: [secrets], verbs: [create]}
- {apiGroups: [""], resources: [secrets], resourceNames: [{{ $name }}-link], verbs: [get]}
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
- {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [{{ $name }}], verbs: [get, list, watch, update]}
{{- end }}

{{- $name := include "agentsession.name" . -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "agentsession.metadata" . | nindent 2 }}
{{- include "agentsession.grant" (dict "root" . "name" (print $name "-own") "namespace" .Release.Namespace "rules" "agentsession.rules.own") }}
{{- range .Values.watchNamespaces | default (list "") }}
{{- include "agentsession.grant" (dict "root" $ "name" $name "namespace" . "rules" "agentsession.rules.sessions") }}
{{- end }}
