# docs/cluster.md explains these. The chart needs etcd.endpoints, tokens.secret, and either TLS or
# allowCleartext.

image:
  # Build it from the Dockerfile, and push it where your nodes can pull it.
  repository: sdm
  tag: ""  # By default the chart's appVersion.
  pullPolicy: IfNotPresent
  pullSecrets: []

# Fixed for the life of the cluster.
shards: 2
# For each shard.
replicas: 2

etcd:
  endpoints: []  # Such as https://etcd-0.etcd:2379, one for each member.
  quota: 2GiB  # etcd's --quota-backend-bytes.
  tlsSecret: ""  # Holds ca.crt, tls.crt and tls.key.
  user: ""
  passwordSecret: ""  # Holds `password`.

tokens:
  secret: ""  # Holds `tokens`: lines of ROLE TOKEN.

tls:
  # Holds ca.crt, tls.crt and tls.key. The certificate must be valid for the name that clients call
  # and for *.RELEASE-sdm-peers.NAMESPACE.svc.
  secret: ""
  # Admits only clients that ca.crt signed. The certificate must then be good for client use too.
  requireClientCertificates: false

# Lets tokens and data cross the network without TLS.
allowCleartext: false

# Serves /metrics on the pods' port `metrics`, over HTTPS if there is TLS. A scrape needs a token.
metrics: false

# A server gives three quarters of its limit to memories.
resources:
  requests:
    cpu: "1"
    memory: 4Gi
  limits:
    memory: 4Gi

storage:
  # A snapshot replaces the last one, and a backup makes one more: allow three times the RAM.
  size: 12Gi
  className: ""

service:
  type: ClusterIP
  port: 50051

# How long a server may take to reach etcd and load its snapshots, and to save them when it stops.
startSeconds: 1800
stopSeconds: 600

extraArgs: []
podAnnotations: {}
nodeSelector: {}
tolerations: []
