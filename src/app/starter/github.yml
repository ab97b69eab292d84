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
    # Set these repository variables, or write their values here.
    env:
      ROUTEVAL_GIT: ${{ vars.ROUTEVAL_GIT }} # the Git URL of routeval's source
      ROUTEVAL_REV: ${{ vars.ROUTEVAL_REV }} # optional: a commit or tag of version VERSION
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # for --since
      - uses: actions/cache@v4
        id: cache
        with:
          path: ~/.cargo/bin/routeval
          key: routeval-VERSION-${{ runner.os }}-${{ env.ROUTEVAL_GIT }}-${{ env.ROUTEVAL_REV }}
      - name: Install routeval
        if: steps.cache.outputs.cache-hit != 'true'
        run: |
          if [ -z "$ROUTEVAL_GIT" ]; then
            echo "::error::ROUTEVAL_GIT is not set. Set this repository variable to the Git URL of routeval's source."
            exit 1
          fi
          cargo install routeval --locked --no-default-features --version VERSION \
            --git "$ROUTEVAL_GIT" ${ROUTEVAL_REV:+--rev "$ROUTEVAL_REV"}
      # Annotations and the step summary need no flag.
      - run: routeval check ${GITHUB_BASE_REF:+--since "origin/$GITHUB_BASE_REF"}
