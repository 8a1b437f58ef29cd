{{- $tokens := required "set tokens.secret to a Secret with the key `tokens`" .Values.tokens.secret }}
{{- $secrets := dict "tokens" $tokens "tls" .Values.tls.secret "etcd" .Values.etcd.tlsSecret }}
{{- range $shard := until (int .Values.shards) }}
{{- with $ }}
{{- $selector := printf "%s\nsdm/shard: \"%d\"" (include "sdm.selector" .) $shard }}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ include "sdm.name" . }}-{{ $shard }}
  labels: {{- include "sdm.labels" . | nindent 4 }}
spec:
  serviceName: {{ include "sdm.name" . }}-peers
  replicas: {{ .Values.replicas }}
  podManagementPolicy: Parallel
  # Time for a restarted replica to catch up before its sibling goes.
  minReadySeconds: 30
  selector:
    matchLabels: {{- $selector | nindent 6 }}
  template:
    metadata:
      labels: {{- $selector | nindent 8 }}
      annotations: {{- toYaml .Values.podAnnotations | nindent 8 }}
    spec:
      automountServiceAccountToken: false
      # Their variables could be taken for the server's own, which start with SDM_.
      enableServiceLinks: false
      terminationGracePeriodSeconds: {{ .Values.stopSeconds }}
      imagePullSecrets: {{- toYaml .Values.image.pullSecrets | nindent 8 }}
      nodeSelector: {{- toYaml .Values.nodeSelector | nindent 8 }}
      tolerations: {{- toYaml .Values.tolerations | nindent 8 }}
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels: {{- $selector | nindent 20 }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: sdm
          image: "{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          command: [sdm-server]
          args:
            - --shard={{ $shard }}/{{ .Values.shards }}
            {{- include "sdm.args" . | nindent 12 }}
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef:
                  fieldPath: metadata.name
            {{- if .Values.etcd.user }}
            - name: SDM_ETCD_PASSWORD
              valueFrom:
                secretKeyRef:
                  name: {{ required "etcd.user needs etcd.passwordSecret" .Values.etcd.passwordSecret | quote }}
                  key: password
            {{- end }}
          ports:
            - name: grpc
              containerPort: 50051
            {{- if .Values.metrics }}
            - name: metrics
              containerPort: 9464
            {{- end }}
          # A server listens once it has reached etcd and loaded its snapshots.
          startupProbe:
            exec:
              command: {{- include "sdm.health" . | nindent 16 }}
                - --live
            timeoutSeconds: 5
            periodSeconds: 5
            failureThreshold: {{ div .Values.startSeconds 5 | max 1 }}
          readinessProbe:
            exec:
              command: {{- include "sdm.health" . | nindent 16 }}
            timeoutSeconds: 5
            periodSeconds: 2
            failureThreshold: 2
          # A restart would not bring etcd back, so this passes without it.
          livenessProbe:
            exec:
              command: {{- include "sdm.health" . | nindent 16 }}
                - --live
            timeoutSeconds: 5
            failureThreshold: 6
          resources: {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: data
              mountPath: /data
            {{- range $name, $secret := $secrets }}
            {{- if $secret }}
            - name: {{ $name }}
              mountPath: /secrets/{{ $name }}
              readOnly: true
            {{- end }}
            {{- end }}
      volumes:
        {{- range $name, $secret := $secrets }}
        {{- if $secret }}
        - name: {{ $name }}
          secret:
            secretName: {{ quote $secret }}
            defaultMode: 0440
        {{- end }}
        {{- end }}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.storage.className }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests:
            storage: {{ .Values.storage.size }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "sdm.name" . }}-{{ $shard }}
  labels: {{- include "sdm.labels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- $selector | nindent 6 }}
{{- end }}
{{- end }}
