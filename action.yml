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
  version:
    description: The release to use. By default, the code that `uses` names, from its release if that is a version's tag.
    default: ""
  release:
    description: The URL of a folder with that version's archives. By default, this repository's release.
    default: ""
  sha256:
    description: The checksum of the runner's archive. By default, the release's SHA256SUMS gives it.
    default: ""
  git:
    description: The Git URL to build when no archive can be fetched. By default, this repository.
    default: ""
runs:
  using: composite
  steps:
    - id: source
      shell: bash
      env:
        REPOSITORY: ${{ github.action_repository }}
        REF: ${{ github.action_ref }}
        VERSION: ${{ inputs.version }}
        RELEASE: ${{ inputs.release }}
        SHA256: ${{ inputs.sha256 }}
        GIT: ${{ inputs.git }}
      run: |
        cd "$GITHUB_ACTION_PATH"
        own=$(sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
        version=${VERSION:-$own}
        version=${version#v}
        home=${REPOSITORY:+$GITHUB_SERVER_URL/$REPOSITORY}
        # Any other ref is code that no release holds.
        if [ -n "$VERSION" ] || [ "$REF" = "v$own" ]; then RELEASE=${RELEASE:-${home:+$home/releases/download/v$version}}; fi
        if [ -n "$VERSION" ]; then GIT=${GIT:-$home}; fi
        digest=$({
          echo "$version $RELEASE $SHA256 $GIT"
          find Cargo.lock Cargo.toml build.rs src -type f | LC_ALL=C sort | xargs cat
        } | git hash-object --stdin)
        printf '%s\n' "version=$version" "release=$RELEASE" "git=$GIT" "digest=$digest" >> "$GITHUB_OUTPUT"
    - id: cache
      uses: actions/cache/restore@v5
      with:
        path: ${{ runner.temp }}/routeval/${{ steps.source.outputs.digest }}
        key: routeval-${{ runner.os }}-${{ runner.arch }}-${{ steps.source.outputs.digest }}
    - shell: bash
      env:
        ROUTEVAL_ROOT: ${{ runner.temp }}/routeval/${{ steps.source.outputs.digest }}
        ROUTEVAL_VERSION: ${{ steps.source.outputs.version }}
        ROUTEVAL_RELEASE: ${{ steps.source.outputs.release }}
        ROUTEVAL_SHA256: ${{ inputs.sha256 }}
        ROUTEVAL_GIT: ${{ steps.source.outputs.git }}
        ROUTEVAL_REV: ""
      run: ROUTEVAL_CHECKOUT=$GITHUB_ACTION_PATH bash "$GITHUB_ACTION_PATH/src/app/starter/install.sh"
    # Saved now, because a job that fails the gate saves nothing at its end.
    - if: steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@v5
      with:
        path: ${{ runner.temp }}/routeval/${{ steps.source.outputs.digest }}
        key: ${{ steps.cache.outputs.cache-primary-key }}
    - shell: bash
      env:
        BIN: ${{ runner.temp }}/routeval/${{ steps.source.outputs.digest }}/bin
        LIBRARY: ${{ inputs.path }}
        COMMAND: ${{ inputs.command }}
        ARGS: ${{ inputs.args }}
        LINT: ${{ inputs.lint }}
      run: |
        echo "$BIN" >> "$GITHUB_PATH"
        routeval="$BIN/routeval"
        read -r -a args <<< "${ARGS//$'\n'/ }"
        case "$COMMAND" in
          check | run) ;;
          *) echo "::error::The input command must be check or run."; exit 2 ;;
        esac
        status=0
        if [ "$LINT" = true ]; then "$routeval" lint -- "$LIBRARY" || status=$?; fi
        "$routeval" "$COMMAND" "${args[@]}" -- "$LIBRARY" || status=$?
        exit "$status"
