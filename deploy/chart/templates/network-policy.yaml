{{- if .Values.networkPolicy.enabled -}}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
{{ include "standdown.metadata" (list . (include "standdown.name" .)) }}
spec:
  podSelector:
    matchLabels:
      {{- include "standdown.selectorLabels" . | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    {{- range $port := include "standdown.guarded" . | empty | ternary (list "metrics") (list "guard" "metrics") }}
    - ports: [{protocol: TCP, port: {{ get $.Values.ports $port }}}]
      {{- with get $.Values.networkPolicy (print $port "From") }}
      from: {{- toYaml . | nindent 8 }}
      {{- end }}
    {{- end }}
  egress:
    - ports:
        - {protocol: UDP, port: 53}
        - {protocol: TCP, port: 53}
        {{- range .Values.networkPolicy.apiServerPorts }}
        - {protocol: TCP, port: {{ . }}}
        {{- end }}
{{- end }}
