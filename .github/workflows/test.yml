name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  test:
    runs-on: ubuntu-24.04
    # For its PostgreSQL 15. Tests kill whole jobs, whose orphans an init process has to reap.
    container:
      image: debian:12
      options: --init
    timeout-minutes: 180
    steps:
      - name: Install git, which the checkout and the linters use
        run: |
          apt-get update
          apt-get install --yes --no-install-recommends ca-certificates git
          git config --system --add safe.directory '*'
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cache/ccache
            ~/.cache/tailrace
            /root/.m2/repository
          key: build-${{ github.sha }}
          restore-keys: build-
      - run: scripts/test
