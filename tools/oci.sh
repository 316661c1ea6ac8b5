# shellcheck shell=bash
# Writes images in the OCI layout. The same files give the same digests. It needs artifacts.sh.

OCI_TYPE=application/vnd.oci.image

# Stores its input as a blob, and prints the members of a descriptor for it.
oci_blob() { # LAYOUT MEDIA_TYPE
  local digest
  mkdir -p "$1/blobs/sha256"
  digest=$(tee "$1/incoming" | sha256sum | cut -d' ' -f1)
  printf '"mediaType":"%s","digest":"sha256:%s","size":%s' "$OCI_TYPE.$2" "$digest" "$(stat -c %s "$1/incoming")"
  mv "$1/incoming" "$1/blobs/sha256/$digest"
}

# Stores a directory as an image of one layer, and prints its descriptor.
oci_image() { # LAYOUT DIRECTORY ARCHITECTURE CONFIG_JSON
  local platform="\"architecture\":\"$3\",\"os\":\"linux\"" content layer config manifest
  content=$(reproducible_tar "$2" | sha256sum | cut -d' ' -f1)
  layer=$(reproducible_tar "$2" | gzip -n | oci_blob "$1" layer.v1.tar+gzip)
  config=$(printf '{%s,"config":%s,"rootfs":{"type":"layers","diff_ids":["sha256:%s"]}}' "$platform" "$4" "$content" |
    oci_blob "$1" config.v1+json)
  manifest=$(printf '{"schemaVersion":2,"mediaType":"%s","config":{%s},"layers":[{%s}]}' \
    "$OCI_TYPE.manifest.v1+json" "$config" "$layer" | oci_blob "$1" manifest.v1+json)
  printf '{%s,"platform":{%s}}' "$manifest" "$platform"
}

# Puts images under one named index, and the layout into an archive.
oci_archive() { # LAYOUT ARCHIVE NAME:TAG DESCRIPTOR...
  local layout=$1 archive=$2 name=$3 index IFS=,
  shift 3
  index=$(printf '{"schemaVersion":2,"mediaType":"%s","manifests":[%s]}' "$OCI_TYPE.index.v1+json" "$*" |
    oci_blob "$layout" index.v1+json)
  printf '{"schemaVersion":2,"manifests":[{%s,"annotations":{"io.containerd.image.name":"%s","%s":"%s"}}]}' \
    "$index" "$name" org.opencontainers.image.ref.name "$name" >"$layout/index.json"
  echo '{"imageLayoutVersion":"1.0.0"}' >"$layout/oci-layout"
  reproducible_tar "$layout" >"$archive"
}
