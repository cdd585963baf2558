# Set the repository variable REGISTRY to HOST/OWNER. Unless the registry takes the workflow's own
# token, set the secrets REGISTRY_USERNAME and REGISTRY_PASSWORD too.
name: Release

on:
  push:
    tags: ["v[0-9]*"]

permissions:
  contents: read

env:
  REGISTRY: ${{ vars.REGISTRY }}

defaults:
  run:
    shell: bash

jobs:
  package:
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - run: .ci/check-release "$GITHUB_REF_NAME" "$REGISTRY"
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: python3 -m pip install --only-binary ':all:' -r requirements-build.txt
      - run: .ci/package "$REGISTRY/podfit" dist
      - uses: actions/upload-artifact@v7
        with:
          name: dist
          path: dist
          if-no-files-found: error

  ci:
    needs: package
    uses: ./.github/workflows/ci.yaml

  push:
    needs: ci
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    permissions:
      contents: read
      packages: write
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v8
        with:
          name: dist
          path: dist
      - uses: docker/setup-qemu-action@v4
      - uses: docker/setup-buildx-action@v4
      - name: Try the image
        # The help imports every command.
        run: |
          docker buildx build --load --tag podfit .
          docker run --rm --read-only podfit --help
      - name: Log in
        env:
          USERNAME: ${{ secrets.REGISTRY_USERNAME || github.actor }}
          PASSWORD: ${{ secrets.REGISTRY_PASSWORD || github.token }}
        run: |
          docker login "${REGISTRY%%/*}" --username "$USERNAME" --password-stdin <<< "$PASSWORD"
          helm registry login "${REGISTRY%%/*}" --username "$USERNAME" --password-stdin <<< "$PASSWORD"
      - name: Push the image, and then the chart that names it
        run: |
          docker buildx build --push --platform linux/amd64,linux/arm64 \
            --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" \
            --tag "$REGISTRY/podfit:${GITHUB_REF_NAME#v}" .
          helm push "dist/podfit-${GITHUB_REF_NAME#v}.tgz" "oci://$REGISTRY/charts"

  release:
    needs: push
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          name: dist
          path: dist
      - name: Attach the wheel and the chart to a release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: gh release create "$GITHUB_REF_NAME" dist/* --verify-tag --generate-notes
