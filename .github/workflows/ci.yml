name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-24.04
    # Debian 12, whose packages the OpenStack lab is made of. --init reaps the servers that tests kill.
    container:
      image: node:${{ matrix.node }}-bookworm
      options: --init
    timeout-minutes: 75
    strategy:
      matrix:
        part: [main, slow]
        node: [20, 24]
        exclude: [{ part: slow, node: 20 }]
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
          fetch-depth: 0 # The upgrade test builds each earlier release.
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: .ci/run ${{ matrix.part }}

  image:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: docker build --tag capo-teardown .
      - run: docker run --rm --read-only capo-teardown --version
      - run: docker run --rm --read-only --entrypoint temporal capo-teardown --version
