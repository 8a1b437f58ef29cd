#!/usr/bin/env bash
# Installs what the tests need, builds everything and runs them. Takes a CMake preset: release (the
# default), strict, asan or tsan.
set -euo pipefail
cd "$(dirname "$0")/.."

preset=${1:-release}
build=build
[[ $preset == release || $preset == strict ]] || build=build-$preset
# Debian 13's Abseil is built without ASan, and leaves its hash tables' slots marked as unusable.
export ASAN_OPTIONS=allow_user_poisoning=0

deploy/install-packages.sh build test
cmake --preset "$preset" -DSDM_BUILD_TESTS=ON --log-level=WARNING
cmake --build "$build" --parallel "$(nproc)"
ctest --test-dir "$build" --parallel "$(nproc)" --output-on-failure
if [[ $preset != tsan ]]; then
  SDM_BUILD_DIR=$build /usr/bin/python3 -m pytest -q -rs --numprocesses=auto --maxprocesses=4
fi
