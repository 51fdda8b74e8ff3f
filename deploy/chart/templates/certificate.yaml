{{- if and (include "standdown.guarded" .) .Values.guard.certManager -}}
{{- $guard := include "standdown.guardName" . -}}
{{- $authority := print $guard "-ca" -}}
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
apiVersion: cert-manager.io/v1
kind: Certificate
{{ include "standdown.metadata" (list . $guard) }}
spec:
  dnsNames: [{{ $guard }}.{{ .Release.Namespace }}.svc]
  secretName: {{ $guard }}
  issuerRef: {name: {{ $guard }}}
{{- end }}
