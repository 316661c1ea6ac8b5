# shellcheck shell=bash
# What the project needs from Debian 12 and conda-forge, and the functions that install it.
# shellcheck disable=SC2034 # The lists are read by the scripts that source this file.

BUILD_PACKAGES=(
  g++ cmake ninja-build pkg-config protobuf-compiler pci.ids
  libcpp-httplib-dev libcurl4-openssl-dev libexpected-dev libfmt-dev libgmock-dev libgtest-dev libhwloc-dev
  libnghttp2-dev libprotobuf-dev libre2-dev libtomlplusplus-dev libudev-dev libyaml-cpp-dev
  nlohmann-json3-dev prometheus-cpp-dev zlib1g-dev libssl-dev libbrotli-dev libcli11-dev
  libpci-dev libsimdjson-dev libxxhash-dev
)
TEST_PACKAGES=(curl jq libyajl2 openssl skopeo util-linux xz-utils)
# The map's page prefers Inter, and its tests check the layout.
BROWSER_PACKAGES=(chromium chromium-driver fonts-inter)
IMAGE_PACKAGES=(binutils ca-certificates)
NODE_PACKAGES=(qemu-system-x86 busybox-static debian-archive-keyring e2fsprogs kmod)
# Without llvm-symbolizer, a report names no function.
SANITIZER_PACKAGES=(clang-22 libclang-rt-22-dev llvm-22)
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

# Unpacks packages, with all that they depend on, as a root of their own. They may be of another release or
# architecture than this machine's, whose packages are left alone; none of their scripts runs. A root that holds the
# same list already is kept.
need_debian_root() { # DIRECTORY SUITE ARCHITECTURE PACKAGE...
  local root=$1 suite=$2 architecture=$3 state mirror archive package
  shift 3
  [ "$(cat "$root/.packages" 2>/dev/null)" != "$*" ] || return 0
  echo "unpacking Debian $suite for $architecture into $root" >&2
  state=$root.apt
  rm -rf "$root" "$state"
  mkdir -p "$state"/{lists,archives}/partial "$root/var/lib/dpkg/info"
  touch "$state/status"
  [ -n "$(debian_mirror Debian)" ] || as_root apt-get update -qq >&2
  echo "deb $(debian_mirror Debian) $suite main" >"$state/sources.list"
  mirror=$(debian_mirror Debian-Security)
  [ -z "$mirror" ] || echo "deb $mirror $suite-security main" >>"$state/sources.list"
  cat >"$state/apt.conf" <<CONF
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
#clear APT::Architectures;
APT { Architecture "$architecture"; Architectures "$architecture"; Sandbox::User "$(id -un)"; };
Dir { State "$state"; State::status "$state/status"; Cache "$state"; };
Dir::Etc { SourceList "$state/sources.list"; SourceParts "/dev/null"; };
CONF
  apt-get -c "$state/apt.conf" update -qq >&2
  apt-get -c "$state/apt.conf" install -qq --download-only --no-install-recommends "$@" >&2
  for archive in "$state"/archives/*.deb; do
    package=$(dpkg-deb --field "$archive" Package)
    dpkg-deb --fsys-tarfile "$archive" | tar -xv --keep-directory-symlink -C "$root" | sed 's/^\.//' \
      >"$root/var/lib/dpkg/info/$package.list"
    printf '%s\nStatus: install ok installed\n\n' "$(dpkg-deb --field "$archive")" >>"$root/var/lib/dpkg/status"
  done
  # A linker would follow an absolute link out of the root.
  find "$root" -type l -lname '/*' -name 'l*.so*' | while read -r link; do
    ln -sfnr "$root$(readlink "$link")" "$link"
  done
  rm -r "$state"
  echo "$*" >"$root/.packages"
}

debian_mirror() { # LABEL
  # shellcheck disable=SC2016 # apt expands this.
  apt-get indextargets --format '$(REPO_URI)' "Label: $1" 'Created-By: Packages' | sed -n 1p
}

# Puts a program that Debian lacks on PATH.
need_from_conda() { # PROGRAM PACKAGE
  export PATH=$PATH:$TOOLS_DIR/$2/bin
  command -v "$1" >/dev/null && return 0
  if ! command -v micromamba >/dev/null; then
    echo "$1 is not on PATH; install it, or install micromamba so that it can be fetched from conda-forge" >&2
    return 1
  fi
  echo "installing $2" >&2
  micromamba create -y -q -p "$TOOLS_DIR/$2" -c conda-forge "$2" >&2
}

# Puts the cluster tier's servers, Kubernetes and Helm on PATH where they can be had. Without them that tier skips.
need_control_plane() {
  need_kubernetes
  need_unpacked containerd containerd
  need_unpacked runc runc
  need_unpacked crun crun
  need_unpacked promtool prometheus
  need_unpacked docker-registry docker-registry
}

# Of those, only etcd, Kubernetes and Helm.
need_kubernetes() {
  local prefix=$TOOLS_DIR/kubernetes-$KUBERNETES_VERSION
  export PATH=$prefix/bin:$PATH:$TOOLS_DIR/debian/usr/bin:$TOOLS_DIR/debian/usr/sbin
  need_unpacked etcd etcd-server
  command -v kube-apiserver >/dev/null && command -v helm >/dev/null && return 0
  if ! command -v micromamba >/dev/null; then
    echo "kube-apiserver or helm is not on PATH, and there is no micromamba to install them" >&2
    return 0
  fi
  echo "installing Kubernetes $KUBERNETES_VERSION" >&2
  micromamba create -y -q -p "$prefix" -c conda-forge \
    "kubernetes-server=$KUBERNETES_VERSION" "kubernetes-client=$KUBERNETES_VERSION" kubernetes-helm >&2
}
