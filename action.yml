name: vapmirror check
description: Give the Kubernetes API server's verdict on a repository's manifests, charts and overlays.
branding: {icon: check-circle, color: blue}

inputs:
  paths:
    description: Files and folders to check, one to a line. By default the paths of .vapmirror.yaml.
    default: ""
  base:
    description: The branch, tag or commit that the change is compared with. By default a pull request's base. If it is empty, everything is checked.
    default: ${{ github.base_ref || github.event.merge_group.base_sha }}
  args:
    description: Further arguments of vapmirror check, one to a line, such as --state=snapshot.json. No shell reads them.
    default: ""
  format:
    description: The format of the log. The default shows findings as annotations.
    default: github

# Inputs reach the scripts only as environment variables, so none can become code.
runs:
  using: composite
  steps:
  - id: source
    shell: bash
    run: |
      cd "$GITHUB_ACTION_PATH"
      digest=$(find go.mod go.sum api cmd config internal -type f -print0 | LC_ALL=C sort -z | xargs -0 cat | git hash-object --stdin)
      echo "key=vapmirror-$RUNNER_OS-$RUNNER_ARCH-$digest" >> "$GITHUB_OUTPUT"

  - id: cache
    uses: actions/cache/restore@v5
    with:
      path: ${{ runner.temp }}/vapmirror
      key: ${{ steps.source.outputs.key }}

  # actions/setup-go would change the caller's PATH and toolchain. Any Go since 1.21 fetches the one that go.mod names,
  # for this command alone.
  - if: steps.cache.outputs.cache-hit != 'true'
    shell: bash
    run: |
      for folder in "${RUNNER_TOOL_CACHE:-}"/go/*/*/bin; do
        if [ -d "$folder" ]; then PATH=$PATH:$folder; fi
      done
      if ! command -v go >/dev/null; then
        echo "::error::vapmirror is built from its source, which needs Go 1.21 or later; add actions/setup-go before this step"
        exit 2
      fi
      unset GOOS GOARCH
      GOTOOLCHAIN=auto GOWORK=off go build -C "$GITHUB_ACTION_PATH" -o "$RUNNER_TEMP/vapmirror/" ./cmd/vapmirror

  # The program is saved before the check, since a job that fails saves nothing at its end.
  - if: steps.cache.outputs.cache-hit != 'true'
    uses: actions/cache/save@v5
    with:
      path: ${{ runner.temp }}/vapmirror
      key: ${{ steps.source.outputs.key }}

  - shell: bash
    env:
      INPUT_PATHS: ${{ inputs.paths }}
      INPUT_BASE: ${{ inputs.base }}
      INPUT_ARGS: ${{ inputs.args }}
      INPUT_FORMAT: ${{ inputs.format }}
    run: |
      arguments=(check "--output=$INPUT_FORMAT")
      if [ -n "$INPUT_BASE" ]; then
        name=${INPUT_BASE#origin/} base=$INPUT_BASE depth=()
        if git show-ref --verify --quiet "refs/remotes/origin/$name"; then base=refs/remotes/origin/$name; fi
        if [ "$(git rev-parse --is-shallow-repository)" = true ]; then depth=(--unshallow); fi
        # A branch is asked for first, since the change's author may have pushed a tag of its name.
        fetch() { git fetch --quiet --no-tags --no-recurse-submodules "${depth[@]}" --end-of-options origin "$1"; }
        # If the fetch fails too, the check says what is missing and how to get it.
        if ! git merge-base --end-of-options "$base" HEAD >/dev/null 2>&1 &&
          { fetch "refs/heads/$name" 2>/dev/null || fetch "$name"; }; then
          base=$(git rev-parse FETCH_HEAD)
        fi
        if [ "${GITHUB_EVENT_NAME:-}" = pull_request_target ] && git merge-base --is-ancestor --end-of-options HEAD "$base" 2>/dev/null; then
          echo "::error::This checkout is the base itself, so it holds no change. Check out the pull request's head." && exit 2
        fi
        arguments+=("--base=$base")
      fi
      while read -r line; do
        if [ -n "$line" ]; then arguments+=("$line"); fi
      done <<< "$INPUT_ARGS"$'\n--\n'"$INPUT_PATHS"
      "$RUNNER_TEMP/vapmirror/vapmirror" "${arguments[@]}" </dev/null
