# shellcheck shell=bash
# What the project needs from Debian 12 and conda-forge, and the functions that install it.
# shellcheck disable=SC2034 # The lists are read by the scripts that source this file.

BUILD_PACKAGES=(
  g++ cmake ninja-build pkg-config protobuf-compiler pci.ids
  libcpp-httplib-dev libcurl4-openssl-dev libexpected-dev libfmt-dev libgmock-dev libgtest-dev libhwloc-dev
  libnghttp2-dev libpci-dev libprotobuf-dev libre2-dev libtomlplusplus-dev libudev-dev libyaml-cpp-dev
  nlohmann-json3-dev prometheus-cpp-dev zlib1g-dev libssl-dev libbrotli-dev
)
TEST_PACKAGES=(curl openssl util-linux xz-utils)
LINT_PACKAGES=(git clang-format-22 clang-tidy-22 shellcheck)
KUBERNETES_VERSION=1.34.3
TOOLS_DIR=${ASSAY_TOOLS_DIR:-${XDG_CACHE_HOME:-${HOME:-/tmp}/.cache}/assay}

as_root() {
  if [ "$(id -u)" -eq 0 ]; then "$@"; else sudo "$@"; fi
}

need_packages() { # PACKAGE...
  # Elsewhere than on Debian, CMake names what is missing.
  command -v dpkg-query >/dev/null || return 0
  local installed package missing=()
  installed=$(dpkg-query -W -f '${db:Status-Status} ${Package} ${Package}:${Architecture} \n' | grep '^installed')
  for package; do [[ $installed == *" $package "* ]] || missing+=("$package"); done
  [ ${#missing[@]} -gt 0 ] || return 0
  echo "installing ${missing[*]}" >&2
  as_root apt-get update -qq >&2
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# Unpacks a Debian package's files without installing it, so that it starts no service.
need_unpacked() { # PROGRAM PACKAGE
  command -v "$1" >/dev/null && return 0
  command -v apt-get >/dev/null || return 0
  local downloads
  downloads=$(mktemp -d)
  as_root apt-get update -qq >&2
  (cd "$downloads" && apt-get download -qq "$2" 2>/dev/null)
  mkdir -p "$TOOLS_DIR"
  dpkg-deb --extract "$downloads"/*.deb "$TOOLS_DIR/debian"
  rm -r "$downloads"
}

# Puts etcd, promtool, Kubernetes and Helm on PATH where they can be had. Without them the cluster tier skips.
need_control_plane() {
  local prefix=$TOOLS_DIR/kubernetes-$KUBERNETES_VERSION
  export PATH=$prefix/bin:$PATH:$TOOLS_DIR/debian/usr/bin
  need_unpacked etcd etcd-server
  need_unpacked promtool prometheus
  command -v kube-apiserver >/dev/null && command -v helm >/dev/null && return 0
  if ! command -v micromamba >/dev/null; then
    echo "kube-apiserver or helm is not on PATH, and there is no micromamba to install them" >&2
    return 0
  fi
  echo "installing Kubernetes $KUBERNETES_VERSION" >&2
  micromamba create -y -q -p "$prefix" -c conda-forge \
    "kubernetes-server=$KUBERNETES_VERSION" "kubernetes-client=$KUBERNETES_VERSION" kubernetes-helm >&2
}
