apiVersion: v2
name: sdm
description: Sparse Distributed Memories as a service, in shards and replicas on an external etcd
type: application
version: 0.2.0
appVersion: "0.2.0"
# For gRPC probes.
kubeVersion: ">=1.24.0-0"
