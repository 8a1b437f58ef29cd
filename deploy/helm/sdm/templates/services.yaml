apiVersion: v1
kind: Service
metadata:
  name: {{ include "sdm.name" . }}
  labels: {{- include "sdm.labels" . | nindent 4 }}
spec:
  type: {{ .Values.service.type }}
  selector: {{- include "sdm.selector" . | nindent 4 }}
  ports:
    - name: grpc
      port: {{ .Values.service.port }}
      targetPort: grpc
---
# Gives each server the name by which the others call it. Its own name has all their addresses.
apiVersion: v1
kind: Service
metadata:
  name: {{ include "sdm.name" . }}-peers
  labels: {{- include "sdm.labels" . | nindent 4 }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {{- include "sdm.selector" . | nindent 4 }}
  ports:
    - name: grpc
      port: 50051
