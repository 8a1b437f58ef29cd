#!/usr/bin/env bash
# Installs what the build needs, builds sdm, and shows it recalling shapes from noisy cues.
set -euo pipefail
cd "$(dirname "$0")/.."

deploy/install-packages.sh build
[[ -f build/build.ninja ]] || cmake --preset release -DSDM_BUILD_TESTS=OFF --log-level=WARNING
cmake --build build --parallel "$(nproc)" --target sdm-server sdm
PATH=$PWD/build/bin:$PATH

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

# Prints a ring, a cross and a diamond of 20 x 20 bits, with a share of the bits flipped.
shapes() {
  awk -v noise="$1" 'BEGIN {
    srand(1)
    for (shape = 0; shape < 3; shape++) {
      for (i = 0; i < 400; i++) {
        x = i % 20 - 9.5; y = int(i / 20) - 9.5
        if (x < 0) x = -x
        if (y < 0) y = -y
        if (shape == 0) on = x * x + y * y > 30 && x * x + y * y < 85
        if (shape == 1) on = x - y < 3 && y - x < 3
        if (shape == 2) on = x + y < 10
        printf "%d", on != (rand() < noise)
      }
      print ""
    }
  }'
}
shapes 0 >shapes.txt
shapes 0.2 >noisy.txt

show() {
  printf '\n$ %s\n' "$*"
  "$@"
}
show sdm create shapes --patterns shapes.txt
show sdm write shapes shapes.txt
show sdm read shapes noisy.txt --show
sdm read shapes noisy.txt | cmp - shapes.txt

cat <<'END'

All three came back exactly, from cues with a fifth of their bits flipped.
That server was a temporary one. To start your own:

  build/bin/sdm-server &
  build/bin/sdm --help
END
