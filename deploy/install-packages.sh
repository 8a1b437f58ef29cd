#!/usr/bin/env bash
# Installs the Debian packages of each named group that are missing: build, example, test, ci, node.
set -euo pipefail

packages=()
for group in "$@"; do
  case $group in
    build)
      packages+=(cmake g++ ninja-build pkg-config protobuf-compiler libabsl-dev libcli11-dev libcsv-dev
        libeigen3-dev libgrpc++-dev libhwy-dev libmicrohttpd-dev libprotobuf-dev libspdlog-dev
        libsqlite3-dev libssl-dev libutf8proc-dev libxxhash-dev nlohmann-json3-dev prometheus-cpp-dev
        zlib1g-dev dpkg-dev file)
      ;;
    example)
      packages+=(dataset-fashion-mnist python3-numpy)
      ;;
    test) # Without OpenBLAS, the references in NumPy take many minutes.
      packages+=(git libbenchmark-dev libgmock-dev libgtest-dev libopenblas0-serial openssl
        python3-grpcio python3-matplotlib python3-numpy python3-pandas python3-pip python3-protobuf
        python3-pytest python3-pytest-xdist python3-setuptools python3-venv python3-wheel)
      ;;
    ci) # Some of these start system services, so the tests do without them elsewhere.
      packages+=(clang-format-16 clang-tidy-22 dataset-fashion-mnist etcd-client etcd-server flake8 mypy
        prometheus shellcheck)
      ;;
    node)
      packages+=(nodejs npm)
      ;;
    *)
      echo "usage: $0 [build] [example] [test] [ci] [node]" >&2
      exit 2
      ;;
  esac
done

missing=()
for package in "${packages[@]}"; do
  state=$(dpkg-query --show --showformat '${db:Status-Status}\n' "$package" 2>/dev/null || true)
  grep -qx installed <<<"$state" || missing+=("$package")
done
((${#missing[@]})) || exit 0

as_root=()
((EUID == 0)) || as_root=(sudo)
echo "Installing ${missing[*]}" >&2
"${as_root[@]}" apt-get update -qq
"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
  apt-get install -qq --no-install-recommends "${missing[@]}" >/dev/null
