{{- if and .Values.guard.issuerRef (not .Values.guard.certManager) -}}
{{- fail "guard.issuerRef names an issuer of cert-manager's, so set guard.certManager=true too" -}}
{{- end -}}
{{- if and (include "standdown.guarded" .) .Values.guard.certManager -}}
{{- $guard := include "standdown.guardName" . -}}
{{- $authority := print $guard "-ca" -}}
{{- if not .Values.guard.issuerRef -}}
apiVersion: cert-manager.io/v1
kind: Issuer
{{ include "standdown.metadata" (list . $authority) }}
spec:
  selfSigned: {}
---
# The authority outlasts the certificates that it signs, so a renewal does not change the caBundle.
apiVersion: cert-manager.io/v1
kind: Certificate
{{ include "standdown.metadata" (list . $authority) }}
spec:
  isCA: true
  commonName: {{ $authority }}
  secretName: {{ $authority }}
  duration: 87600h0m0s
  privateKey: {rotationPolicy: Never}
  issuerRef: {name: {{ $authority }}}
---
apiVersion: cert-manager.io/v1
kind: Issuer
{{ include "standdown.metadata" (list . $guard) }}
spec:
  ca: {secretName: {{ $authority }}}
---
{{- end }}
apiVersion: cert-manager.io/v1
kind: Certificate
{{ include "standdown.metadata" (list . $guard) }}
spec:
  dnsNames: [{{ $guard }}.{{ .Release.Namespace }}.svc]
  secretName: {{ $guard }}
  issuerRef: {{- default (dict "name" $guard) .Values.guard.issuerRef | toYaml | nindent 4 }}
{{- end }}
