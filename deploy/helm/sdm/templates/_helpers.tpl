{{/* Short enough for "-1023" and a StatefulSet's revision hash to fit a label. */}}
{{- define "sdm.name" -}}
{{ printf "%s-sdm" .Release.Name | trunc 46 | trimSuffix "-" }}
{{- end }}

{{- define "sdm.selector" -}}
app.kubernetes.io/name: sdm
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "sdm.labels" -}}
{{ include "sdm.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* The kubelet's own gRPC probe cannot speak TLS. */}}
{{- define "sdm.health" -}}
- sdm
- health
- --server=127.0.0.1:50051
- --timeout=2
{{- if .Values.tls.secret }}
- --tls-server-name=probe.{{ include "sdm.name" . }}-peers.{{ .Release.Namespace }}.svc
- --tls-ca=/secrets/tls/ca.crt
{{- if .Values.tls.requireClientCertificates }}
- --tls-cert=/secrets/tls/tls.crt
- --tls-key=/secrets/tls/tls.key
{{- end }}
{{- end }}
{{- end }}

{{- define "sdm.args" -}}
{{- $etcd := .Values.etcd }}
{{- if not $etcd.endpoints }}{{ fail "set etcd.endpoints to the members of your etcd" }}{{ end }}
{{- $etcdTls := or $etcd.tlsSecret (hasPrefix "https://" (first $etcd.endpoints)) }}
{{- if not (or .Values.allowCleartext (and .Values.tls.secret $etcdTls)) }}
{{- fail "set tls.secret and etcd.tlsSecret or, on a network that you trust, allowCleartext" }}
{{- end -}}
- --listen=0.0.0.0:50051
- --advertise=$(POD_NAME).{{ include "sdm.name" . }}-peers.{{ .Release.Namespace }}.svc:50051
- --data-dir=/data/sdm
- --access-file=/secrets/tokens/tokens
- --cluster={{ .Release.Namespace }}.{{ .Release.Name }}
- {{ printf "--etcd=%s" (join "," $etcd.endpoints) | quote }}
- {{ printf "--etcd-quota=%s" (kindIs "string" $etcd.quota | ternary $etcd.quota (int64 $etcd.quota | toString)) | quote }}
{{- if $etcd.user }}
- {{ printf "--etcd-user=%s" $etcd.user | quote }}
{{- end }}
{{- if $etcd.tlsSecret }}
- --etcd-ca=/secrets/etcd/ca.crt
- --etcd-cert=/secrets/etcd/tls.crt
- --etcd-key=/secrets/etcd/tls.key
{{- end }}
{{- if .Values.tls.secret }}
- --tls-cert=/secrets/tls/tls.crt
- --tls-key=/secrets/tls/tls.key
- --peer-ca=/secrets/tls/ca.crt
{{- if .Values.tls.requireClientCertificates }}
- --tls-client-ca=/secrets/tls/ca.crt
{{- end }}
{{- else if .Values.tls.requireClientCertificates }}
{{- fail "tls.requireClientCertificates needs tls.secret" }}
{{- end }}
{{- if .Values.metrics }}
- --metrics-listen=0.0.0.0:9464
{{- end }}
{{- if .Values.allowCleartext }}
- --allow-cleartext-cluster
{{- end }}
{{- range .Values.extraArgs }}
- {{ quote . }}
{{- end }}
{{- end }}
