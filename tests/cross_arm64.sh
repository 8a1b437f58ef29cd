#!/usr/bin/env bash
# Cross-compiles the core for 64-bit Arm and runs its tests under qemu-user. Arguments go to ctest.
# Needs Debian's g++-aarch64-linux-gnu and qemu-user.
set -euo pipefail
cd "$(dirname "$0")/.."

build=$PWD/build-arm64
root=$build/root
if [[ ! -d $root ]]; then
  # Debian's own Arm libraries, unpacked beside the build and not installed.
  mkdir -p "$build/apt/partial"
  apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64
    -o "Dir::State::Lists=$build/apt" -o Dir::Cache::pkgcache= -o Dir::Cache::srcpkgcache=)
  "${apt[@]}" update
  mapfile -t shared < <(dpkg-query --show --showformat '${Depends}\n' \
    libabsl-dev libhwy-dev libbenchmark-dev | grep -oP '\blib(absl|hwy|benchmark)[^ ,]*')
  (cd "$build/apt" && "${apt[@]}" download "${shared[@]}" libabsl-dev libbenchmark-dev \
    libeigen3-dev libgmock-dev libgtest-dev libhwy-dev)
  for package in "$build"/apt/*.deb; do dpkg-deb -x "$package" "$root"; done
fi

libraries=$root/usr/lib/aarch64-linux-gnu
cmake -S . -B "$build" -G Ninja --log-level=WARNING -DSDM_BUILD_SERVICE=OFF \
  -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 \
  -DCMAKE_C_COMPILER=aarch64-linux-gnu-gcc -DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++ \
  -DCMAKE_FIND_ROOT_PATH="$root" -DCMAKE_FIND_ROOT_PATH_MODE_PACKAGE=ONLY \
  -DCMAKE_EXE_LINKER_FLAGS="-Wl,-rpath-link,$libraries" \
  -DCMAKE_CROSSCOMPILING_EMULATOR="qemu-aarch64;-L;/usr/aarch64-linux-gnu;-E;LD_LIBRARY_PATH=$libraries"
cmake --build "$build" --parallel "$(nproc)"
ctest --test-dir "$build" --parallel "$(nproc)" --output-on-failure "$@"
