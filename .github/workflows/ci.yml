name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:
  schedule:
    - cron: "23 2 * * *"

permissions:
  contents: read

env:
  # The oldest Rust that must build fips.
  RUSTUP_TOOLCHAIN: 1.94.0

jobs:
  linux:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    strategy:
      fail-fast: false
      matrix:
        # The sweeps run at night.
        script: ${{ fromJSON(github.event_name == 'schedule' && '["scripts/live-tests", "scripts/truth-sweep", "scripts/gate-trials", "scripts/piglit-sweep", "scripts/bench-capture"]' || '[".ci/run"]') }}
    # The tests know Debian 12's Mesa and games. They also make namespaces, which a container's defaults forbid.
    container:
      image: rust:1.94.0-bookworm
      options: --init --privileged --shm-size 2g
    steps:
      - uses: actions/checkout@v4
        with:
          # scripts/check-install clones the checkout, and cargo cannot install from a shallow one.
          fetch-depth: 0
      - name: Set up
        run: |
          git config --global --add safe.directory '*'
          rustup component add clippy rustfmt
          rustup target add aarch64-apple-darwin x86_64-apple-darwin
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: ${{ matrix.script }}

  macos:
    if: github.event_name != 'schedule'
    runs-on: macos-15
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - name: Set up
        run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --target aarch64-apple-darwin,x86_64-apple-darwin
      - name: Build
        run: cargo build --release --locked --package fips-profiler
      - name: Profile the built-in scene
        # Frames and a time for a program show that dyld took the library, and that the hooks work.
        run: |
          target/release/fips demo -o fips-demo
          jq --exit-status '.frames == 120 and .measured_frames > 0 and .gpu_busy_ms > 0' fips-demo/run.json
          grep water fips-demo/programs.csv
      - name: Test
        if: ${{ !cancelled() }}
        run: scripts/test
      - name: Check the clock
        if: ${{ !cancelled() }}
        # A runner's GPU is virtual and shared, so the verdict is only for reading.
        continue-on-error: true
        run: target/release/fips doctor
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: fips-demo
          path: fips-demo
