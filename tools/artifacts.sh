# shellcheck shell=bash
# What the scripts that make the image and a release share. They set ROOT first.
# shellcheck disable=SC2034 # The variables are read by those scripts.

BUILD=${ASSAY_BUILD_DIR:-$ROOT/build}
VERSION=$(sed -nE 's/^project\(assay VERSION ([0-9.]+).*/\1/p' "$ROOT/CMakeLists.txt")

fail() { # STATUS MESSAGE
  echo "${0##*/}: $2" >&2
  exit "$1"
}

# Without a registry's name, a push would go to a public one.
names_a_registry() { # REFERENCE
  [[ $1 =~ ^(localhost|[^/]*[.:][^/]*)/. ]]
}

# Prints the reference with its digest.
push_image() { # SKOPEO_SOURCE REFERENCE PLAIN_HTTP
  local options=() digest
  [ "$3" = false ] || options=(--dest-tls-verify=false)
  digest=$(skopeo copy --quiet --all --preserve-digests --digestfile /dev/stdout "${options[@]}" "$1" "docker://$2")
  echo "$2@$digest"
}

# The same files give the same bytes.
reproducible_tar() { # DIRECTORY [MEMBER]
  tar -C "$1" --sort=name --mtime="@${SOURCE_DATE_EPOCH:-0}" --owner=0 --group=0 --numeric-owner -c "${2:-.}"
}
