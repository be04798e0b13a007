name: Release
on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - name: Check that the tag is the version
        run: grep -x "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - name: Build
        run: |
          rustup toolchain install stable --profile minimal --target i686-unknown-linux-gnu
          rustup default stable
          scripts/release dist
      - name: Try the files
        run: |
          sudo dpkg --add-architecture i386
          scripts/check-release dist
      - uses: actions/upload-artifact@v4
        with:
          name: linux
          path: dist

  macos:
    runs-on: macos-15
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - name: Build
        run: |
          rustup toolchain install stable --profile minimal --target aarch64-apple-darwin,x86_64-apple-darwin
          rustup default stable
          scripts/release dist
      - uses: actions/upload-artifact@v4
        with:
          name: macos
          path: dist

  publish:
    needs: [linux, macos]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - name: Publish
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum fips* >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes fips* SHA256SUMS
