name: routing
on:
  pull_request:
  push:
    branches: [main]
permissions:
  contents: read
jobs:
  routeval:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/cache@v4
        id: cache
        with:
          path: ~/.cargo/bin/routeval
          key: routeval-VERSION-${{ runner.os }}
      # To build from a repository instead, replace --version with --git URL.
      - run: cargo install routeval --locked --no-default-features --version VERSION
        if: steps.cache.outputs.cache-hit != 'true'
      # Annotations and the step summary need no flag.
      - run: routeval run
      - run: routeval lint
        if: ${{ !cancelled() }}
