apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "agentsession.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  revisionHistoryLimit: 3
  selector:
    matchLabels:
      {{- include "agentsession.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "agentsession.labels" . | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "agentsession.name" . }}
      # Service links would add variables such as AGENTSESSION_PORT, which look like the operator's settings.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      {{- with .Values.imagePullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
      containers:
        - name: operator
          image: "{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
          imagePullPolicy: {{ .Values.imagePullPolicy }}
          env:
            - name: AGENTSESSION_NAMESPACE
              valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
            - name: AGENTSESSION_POD_NAME
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            - name: AGENTSESSION_POD_IP
              valueFrom: {fieldRef: {fieldPath: status.podIP}}
            - name: AGENTSESSION_NAME
              value: {{ include "agentsession.name" . }}
            - name: AGENTSESSION_AGENT_IMAGE
              value: "{{ .Values.agentImage.repository }}:{{ .Values.agentImage.tag | default .Chart.AppVersion }}"
            - name: AGENTSESSION_IMAGE_PULL_POLICY
              value: {{ .Values.imagePullPolicy }}
            - name: AGENTSESSION_IMAGE_PULL_SECRETS
              value: {{ toJson .Values.imagePullSecrets | quote }}
            - name: AGENTSESSION_WATCH_NAMESPACES
              value: {{ toJson .Values.watchNamespaces | quote }}
            {{- if .Values.networkPolicy.enabled }}
            - name: AGENTSESSION_NETWORK_POLICY
              value: {{ include "agentsession.networkPolicy" . | fromYaml | toJson | quote }}
            {{- end }}
            - name: AGENTSESSION_LOG_LEVEL
              value: {{ .Values.logLevel }}
            {{- $proxy := .Values.proxy }}
            {{- range $name, $value := dict "AGENTSESSION_CA_BUNDLE" .Values.caBundle "HTTPS_PROXY" $proxy.httpsProxy "HTTP_PROXY" $proxy.httpProxy "NO_PROXY" $proxy.noProxy }}
            {{- if $value }}
            - name: {{ $name }}
              value: {{ include "agentsession.literal" $value }}
            {{- end }}
            {{- end }}
          ports:
            - {name: http, containerPort: 8080}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 1
            timeoutSeconds: 5
            failureThreshold: 120
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: tmp, emptyDir: {}}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "agentsession.selector" . | nindent 14 }}
      {{- range $field := list "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
      {{- with get $.Values $field }}
      {{- toYaml (dict $field .) | nindent 6 }}
      {{- end }}
      {{- end }}
