#!/usr/bin/env bash
# Installs what the build needs, builds sdm, and shows it recalling images from noisy cues.
set -euo pipefail
cd "$(dirname "$0")/.."

deploy/install-packages.sh build example
[[ -f build/build.ninja ]] || cmake --preset release -DSDM_BUILD_TESTS=OFF --log-level=WARNING
cmake --build build --parallel "$(nproc)" --target sdm-server sdm
PATH=$PWD/build/bin:$PATH

example=$PWD/client/examples/fashion_mnist.sh
scratch=$(mktemp -d)
sdm-server --listen 127.0.0.1:0 --data-dir "$scratch/data" 2>"$scratch/log" &
server=$!
trap 'kill "$server" 2>/dev/null; wait "$server"; rm -rf "$scratch"' EXIT
until SDM_SERVER=$(grep -oP 'listening on \K[0-9.:]+' "$scratch/log"); do
  kill -0 "$server" 2>/dev/null || { cat "$scratch/log" >&2 && exit 1; }
  sleep 0.1
done
export SDM_SERVER
cd "$scratch"

"$example"

cat <<'END'

The cues had a fifth of their pixels flipped.
That server was a temporary one. To start your own:

  build/bin/sdm-server &
  build/bin/sdm --help
END
