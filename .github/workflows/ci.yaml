# Every change runs .ci/run. A tag vVERSION then publishes a release.
# To publish, set the variables REGISTRY (as REGISTRY/PATH) and REGISTRY_USER, and the secret REGISTRY_PASSWORD.
name: CI

on:
  pull_request:
  push:
    branches: [main]
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 75
    container:
      image: debian:12
      # Tests start containerd, and make namespaces of their own.
      options: --privileged --init
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends ca-certificates git
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: .ci/run

  release:
    if: github.ref_type == 'tag'
    needs: test
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    container:
      image: debian:12
    permissions:
      contents: write
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends ca-certificates gh git skopeo
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - env:
          GH_REPO: ${{ github.repository }}
          GH_TOKEN: ${{ github.token }}
          REGISTRY: ${{ vars.REGISTRY }}
          REGISTRY_USER: ${{ vars.REGISTRY_USER }}
          REGISTRY_PASSWORD: ${{ secrets.REGISTRY_PASSWORD }}
        run: |
          # Both skopeo and Helm read this file.
          skopeo login --authfile "$HOME/.docker/config.json" --username "$REGISTRY_USER" --password-stdin \
            "${REGISTRY%%/*}" <<<"$REGISTRY_PASSWORD"
          ./dev release --tag "$GITHUB_REF_NAME" --push "$REGISTRY" \
            --download-url "$GITHUB_SERVER_URL/$GH_REPO/releases/download/$GITHUB_REF_NAME"
          gh release create "$GITHUB_REF_NAME" build/release/* \
            --notes "See the [changelog]($GITHUB_SERVER_URL/$GH_REPO/blob/$GITHUB_REF_NAME/CHANGELOG.md) before you upgrade."
