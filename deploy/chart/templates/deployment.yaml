{{- $name := include "standdown.name" . -}}
{{- $guarded := include "standdown.guarded" . -}}
{{- $ports := .Values.ports -}}
{{- if and $guarded .Values.hostNetwork (eq (int $ports.guard) 10250) -}}
{{- fail "with hostNetwork, set ports.guard to a port that is free on the nodes: the kubelet has 10250" -}}
{{- end -}}
apiVersion: v1
kind: ServiceAccount
{{ include "standdown.metadata" (list . $name) }}
---
apiVersion: apps/v1
kind: Deployment
{{ include "standdown.metadata" (list . $name) }}
spec:
  replicas: {{ .Values.replicas }}
  {{- if .Values.hostNetwork }}
  # A node's ports serve one pod, and there may be no spare node for a new one.
  strategy:
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
  {{- else if $guarded }}
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  {{- end }}
  selector:
    matchLabels:
      {{- include "standdown.labels" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "standdown.labels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ $name }}
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      {{- range $field := list "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
      {{- with get $.Values $field }}
      {{ $field }}: {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- end }}
      {{- if .Values.hostNetwork }}
      hostNetwork: true
      dnsPolicy: ClusterFirstWithHostNet
      {{- end }}
      {{- if $guarded }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "standdown.labels" . | nindent 14 }}
          matchLabelKeys: [pod-template-hash]
      {{- end }}
      containers:
        - name: controller
          {{- with .Values.image }}
          image: {{ print .repository (empty .digest | ternary (print ":" .tag) (print "@" .digest)) | quote }}
          {{- with .pullPolicy }}
          imagePullPolicy: {{ . }}
          {{- end }}
          {{- end }}
          args:
            - controller
            - --leader-elect
            {{- if eq .Values.scope "namespace" }}
            - --namespace={{ .Release.Namespace }}
            {{- end }}
            {{- if $guarded }}
            - --guard
            - --guard-name={{ include "standdown.guardName" . }}
            - --guard-bind-address=:{{ $ports.guard }}
            {{- if .Values.guard.certManager }}
            - --guard-certificate=external
            {{- end }}
            {{- with .Values.guard.giveUpAfter }}
            - --guard-give-up-after={{ . }}
            {{- end }}
            {{- end }}
            {{- if ne (int $ports.metrics) 8080 }}
            - --metrics-bind-address=:{{ $ports.metrics }}
            {{- end }}
            {{- if ne (int $ports.probes) 8081 }}
            - --health-probe-bind-address=:{{ $ports.probes }}
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          ports:
            {{- if $guarded }}
            - {name: guard, containerPort: {{ $ports.guard }}}
            {{- end }}
            - {name: metrics, containerPort: {{ $ports.metrics }}}
            - {name: probes, containerPort: {{ $ports.probes }}}
          livenessProbe:
            httpGet: {path: /healthz, port: probes}
          readinessProbe:
            httpGet: {path: /readyz, port: probes}
          {{- if $guarded }}
          lifecycle:
            # A pod that is told to stop keeps answering until the Service has dropped it.
            preStop:
              sleep: {seconds: 10}
          {{- end }}
          resources: {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
