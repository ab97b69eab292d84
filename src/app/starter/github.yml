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
    env:
      ROUTEVAL_VERSION: '{version}'
      ROUTEVAL_RELEASE: '{release}' # the folder of that version's archives
      ROUTEVAL_SHA256: '{sha256}' # the archive's checksum; if empty, the release's SHA256SUMS gives it
      ROUTEVAL_GIT: '{git}' # built when no archive can be fetched
      ROUTEVAL_REV: '{rev}' # if empty, the version's tag, or else the default branch
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # for --since
      - uses: actions/cache/restore@v5
        id: cache
        with:
          path: ${{ runner.temp }}/routeval
          key: routeval-${{ runner.os }}-${{ runner.arch }}-${{ hashFiles('.github/workflows/routeval.yml') }}
      - name: Install routeval
        env:
          ROUTEVAL_ROOT: ${{ runner.temp }}/routeval
        shell: bash
        run: |
          echo "$ROUTEVAL_ROOT/bin" >>"$GITHUB_PATH"
          # {install}
      # Saved now, because a job that fails the gate saves nothing at its end.
      - uses: actions/cache/save@v5
        if: steps.cache.outputs.cache-hit != 'true'
        with:
          path: ${{ runner.temp }}/routeval
          key: ${{ steps.cache.outputs.cache-primary-key }}
      # Annotations and the step summary need no flag.
      - shell: bash
        run: routeval check ${GITHUB_BASE_REF:+--since "origin/$GITHUB_BASE_REF"}
