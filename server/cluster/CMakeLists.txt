sdm_add_messages(sdm_cluster_proto ${PROJECT_SOURCE_DIR}/proto
  internal/cluster.proto internal/etcd.proto)
target_link_libraries(sdm_cluster_proto PUBLIC sdm_proto)

add_library(sdm_cluster STATIC
  channel.cc
  cluster.cc
  etcd/etcd.cc
  etcd/etcd_log.cc
  etcd/key_value_store.cc
  etcd/store.cc
  replicas/maintenance.cc
  replicas/membership.cc
  replicas/replica.cc
  replicas/replicas.cc
  routes/cluster_registry.cc
  routes/creation.cc
  routes/listing.cc
  routes/router.cc
  split/part_session.cc
  split/scatter_gather.cc
  split/split_memory.cc)
target_link_libraries(sdm_cluster PUBLIC sdm_server PRIVATE sdm_cluster_proto PkgConfig::GRPC)
sdm_precompile(sdm_cluster <filesystem> <thread> <google/protobuf/message.h>)
