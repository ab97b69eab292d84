name: routeval
description: Replay a skill library's routing fixtures, and fail on a misroute.
branding:
  icon: git-branch
  color: blue
inputs:
  path:
    description: A repository, a skills folder or one skill's folder.
    default: .
  command:
    description: "`check`, which needs no cases, or `run`."
    default: run
  args:
    description: More arguments for the command, separated by spaces or lines.
    default: ""
  lint:
    description: Also run `routeval lint`.
    default: "true"
runs:
  using: composite
  steps:
    - id: source
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH"
        digest=$(find Cargo.lock Cargo.toml build.rs src -type f | LC_ALL=C sort | xargs cat | git hash-object --stdin)
        echo "digest=$digest" >> "$GITHUB_OUTPUT"
    - id: cache
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/routeval
        key: routeval-${{ runner.os }}-${{ runner.arch }}-${{ steps.source.outputs.digest }}
    - if: steps.cache.outputs.cache-hit != 'true'
      shell: bash
      run: cargo install --locked --path "$GITHUB_ACTION_PATH" --root "$RUNNER_TEMP/routeval"
    # Saved now, because a job that fails the gate saves nothing at its end.
    - if: steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/routeval
        key: ${{ steps.cache.outputs.cache-primary-key }}
    - shell: bash
      env:
        LIBRARY: ${{ inputs.path }}
        COMMAND: ${{ inputs.command }}
        ARGS: ${{ inputs.args }}
        LINT: ${{ inputs.lint }}
      run: |
        echo "$RUNNER_TEMP/routeval/bin" >> "$GITHUB_PATH"
        routeval="$RUNNER_TEMP/routeval/bin/routeval"
        read -r -a args <<< "${ARGS//$'\n'/ }"
        case "$COMMAND" in
          check | run) ;;
          *) echo "::error::The input command must be check or run."; exit 2 ;;
        esac
        status=0
        if [ "$LINT" = true ]; then "$routeval" lint -- "$LIBRARY" || status=$?; fi
        "$routeval" "$COMMAND" "${args[@]}" -- "$LIBRARY" || status=$?
        exit "$status"
