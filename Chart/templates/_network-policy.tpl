{{/* The NetworkPolicy spec that the operator applies in each namespace that has a project. */}}
{{- define "agentsession.networkPolicy" -}}
{{- $policy := .Values.networkPolicy -}}
podSelector:
  matchLabels: {app.kubernetes.io/managed-by: agentsession}
policyTypes: [Ingress, Egress]
ingress:
  - ports: [{protocol: TCP, port: 7420}]
    from:
      - namespaceSelector:
          matchLabels: {kubernetes.io/metadata.name: {{ .Release.Namespace | quote }}}
        podSelector:
          matchLabels:
            {{- include "agentsession.selector" . | nindent 12 }}
egress:
{{- if kindIs "slice" $policy.egress }}
  {{- toYaml $policy.egress | nindent 2 }}
{{- else if $policy.allowMetadata }}
  - {}
{{- else }}
  - to:
      # Pods need their own entry, because some network plugins never match a pod against an ipBlock.
      - namespaceSelector: {}
      - ipBlock: {cidr: 0.0.0.0/0, except: [169.254.0.0/16]}
      - ipBlock: {cidr: "::/0", except: ["fe80::/10", "fd00:ec2::/32", "fd20:ce::254/128"]}
  # DNS is allowed to any address, because a node's DNS cache has a link-local one.
  - ports: [{protocol: UDP, port: 53}, {protocol: TCP, port: 53}]
{{- end }}
{{- end }}
