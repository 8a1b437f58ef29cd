#!/usr/bin/env bash
# Runs three etcd members and a cluster of servers on loopback, until it is interrupted.
#
#   deploy/local-cluster.sh [SHARDS [REPLICAS]]
#
# DIR keeps the data for a later run; without it, the data goes at the end. The servers listen from
# PORT on, and etcd from ETCD_PORT on. sdm-server comes from build/bin, or else from PATH.
set -euo pipefail

shards=${1:-2} replicas=${2:-2} port=${PORT:-50051} etcd_port=${ETCD_PORT:-23790}
if (($# > 2)) || [[ ! "$shards $replicas $port $etcd_port" =~ ^([1-9][0-9]*( |$)){4}$ ]]; then
  echo "usage: [DIR=FOLDER] [PORT=50051] [ETCD_PORT=23790] $0 [SHARDS [REPLICAS]]" >&2
  exit 2
fi
PATH=${SDM_BUILD_DIR:-$(dirname "$0")/../build}/bin:$PATH
command -v etcd >/dev/null || { echo "etcd is missing; install etcd-server" >&2 && exit 1; }
command -v sdm-server >/dev/null || { echo "sdm-server is missing; build it" >&2 && exit 1; }

dir=${DIR:-$(mktemp -d)}
mkdir -p "$dir"
servers=() members=()
stop() {
  # The servers go first, while etcd can still hear them leave.
  for pid in "${servers[@]}"; do kill "$pid" 2>/dev/null && wait "$pid"; done || true
  for pid in "${members[@]}"; do kill -KILL "$pid" && wait "$pid"; done 2>/dev/null || true
  [[ ${DIR:-} ]] || rm -rf "$dir"
}
trap stop EXIT
trap 'exit 0' INT TERM

peers=() endpoints=()
for i in 0 1 2; do
  endpoints+=("http://127.0.0.1:$((etcd_port + i))")
  peers+=("etcd-$i=http://127.0.0.1:$((etcd_port + 3 + i))")
done
IFS=,
for i in 0 1 2; do
  etcd --name "etcd-$i" --data-dir "$dir/etcd-$i" --initial-cluster "${peers[*]}" \
    --listen-client-urls "${endpoints[i]}" --advertise-client-urls "${endpoints[i]}" \
    --listen-peer-urls "${peers[i]#*=}" --initial-advertise-peer-urls "${peers[i]#*=}" \
    2>"$dir/etcd-$i.log" &
  members+=($!)
done

# Waits until process $1 has written $3 to the log $2.
await() {
  until grep -qs "$3" "$2"; do
    kill -0 "$1" 2>/dev/null || { tail -n 5 "$2" >&2 && exit 1; }
    sleep 0.1
  done
}
for i in 0 1 2; do await "${members[i]}" "$dir/etcd-$i.log" "ready to serve client requests"; done

for ((i = 0; i < shards * replicas; i++)); do
  : >"$dir/server-$i.log"
  sdm-server --listen "127.0.0.1:$((port + i))" --data-dir "$dir/server-$i" \
    --etcd "${endpoints[*]}" --shard "$((i % shards))/$shards" 2>"$dir/server-$i.log" &
  servers+=($!)
  await $! "$dir/server-$i.log" "listening on"
  echo "127.0.0.1:$((port + i))  shard $((i % shards))/$shards  process $!"
done
echo "The cluster is up, with its data and logs in $dir. Stop it with Ctrl-C."
wait
