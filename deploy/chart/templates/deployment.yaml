{{- $name := include "standdown.name" . -}}
{{- $guarded := include "standdown.guarded" . -}}
{{- $ports := .Values.ports -}}
{{- $selectorLabels := include "standdown.selectorLabels" . | fromYaml -}}
{{- if and $guarded .Values.hostNetwork (eq (int $ports.guard) 10250) -}}
{{- fail "with hostNetwork, set ports.guard to a port that is free on the nodes: the kubelet has 10250" -}}
{{- end -}}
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
      {{- include "standdown.selectorLabels" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge dict $selectorLabels (default dict .Values.podLabels) (default dict .Values.commonLabels) | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "standdown.serviceAccountName" . | quote }}
      {{- $restricted := dict "runAsNonRoot" true "seccompProfile" (dict "type" "RuntimeDefault") }}
      securityContext: {{- mergeOverwrite $restricted (default dict .Values.podSecurityContext) | toYaml | nindent 8 }}
      {{- range $field := list "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
      {{- with get $.Values $field }}
      {{ $field }}: {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- end }}
      {{- if .Values.hostNetwork }}
      hostNetwork: true
      dnsPolicy: ClusterFirstWithHostNet
      {{- end }}
      {{- if .Values.topologySpreadConstraints }}
      topologySpreadConstraints:
        {{- range .Values.topologySpreadConstraints }}
        - {{- hasKey . "labelSelector" | ternary . (merge (dict "labelSelector" (dict "matchLabels" $selectorLabels)) .) | toYaml | nindent 10 }}
        {{- end }}
      {{- else if $guarded }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "standdown.selectorLabels" . | nindent 14 }}
          matchLabelKeys: [pod-template-hash]
      {{- end }}
      containers:
        - name: controller
          {{- with .Values.image }}
          image: {{ print .repository (empty .digest | ternary (print ":" (default $.Chart.AppVersion .tag)) (print "@" .digest)) | quote }}
          {{- with .pullPolicy }}
          imagePullPolicy: {{ . }}
          {{- end }}
          {{- end }}
          args:
            - controller
            - --leader-elect
            {{- if eq .Values.scope "namespace" }}
            - --namespace={{ .Release.Namespace }}
            {{- else }}
            {{- with .Values.guard.excludeNamespaces }}
            - --exclude-namespaces={{ join "," . }}
            {{- end }}
            {{- with .Values.guard.namespaceLabels }}
            {{- $terms := list }}
            {{- range $key, $value := . }}{{ $terms = append $terms (print $key "=" $value) }}{{ end }}
            - --namespace-selector={{ join "," $terms }}
            {{- end }}
            {{- end }}
            {{- with .Values.deploymentSelector }}
            - {{ print "--selector=" . | quote }}
            {{- end }}
            {{- if $guarded }}
            - --guard
            - --guard-name
            - {{ include "standdown.guardName" . }}
            - --guard-bind-address=:{{ $ports.guard }}
            {{- if .Values.guard.certManager }}
            - --guard-certificate=external
            {{- end }}
            {{- if not (dig "keepUnpaired" true .Values.guard) }}
            - --guard-keep-unpaired=false
            {{- end }}
            {{- end }}
            {{- if ne (default "enforce" .Values.mode) "enforce" }}
            - --mode={{ .Values.mode }}
            {{- end }}
            {{- with .Values.grace }}
            - --grace={{ . }}
            {{- end }}
            {{- with .Values.scaleStandsFor }}
            - --scale-stands-for={{ . }}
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
          env:
            {{- $ownGOGC := false }}
            {{- range .Values.extraEnv }}{{ $ownGOGC = or $ownGOGC (eq .name "GOGC") }}{{ end }}
            {{- if not $ownGOGC }}
            # The heap is mostly caches, so collecting sooner saves much memory for little work.
            - {name: GOGC, value: "40"}
            {{- end }}
            {{- with .Values.extraEnv }}
            {{- toYaml . | nindent 12 }}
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
            {{- if $guarded }}
            # It goes through the webhooks' own port, so a replica that hangs leaves the Service.
            httpGet: {path: /readyz, port: guard, scheme: HTTPS}
            periodSeconds: 3
            timeoutSeconds: 3
            {{- else }}
            httpGet: {path: /readyz, port: probes}
            {{- end }}
          {{- if $guarded }}
          lifecycle:
            # A pod that is told to stop keeps answering until the Service has dropped it.
            preStop:
              sleep: {seconds: 10}
          {{- end }}
          resources: {{- toYaml .Values.resources | nindent 12 }}
          {{- $restricted = dict "allowPrivilegeEscalation" false "readOnlyRootFilesystem" true "capabilities" (dict "drop" (list "ALL")) }}
          securityContext: {{- mergeOverwrite $restricted (default dict .Values.securityContext) | toYaml | nindent 12 }}
