name: test
on:
  push:
    branches: [main]
  pull_request:
permissions: {}
concurrency:
  group: test-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 60 # With an empty cache, Kubernetes and etcd are compiled first.
    permissions:
      contents: read
    steps:
    - uses: actions/checkout@v5
      with:
        fetch-depth: 0 # The upgrade tests take an earlier release from the history.
        persist-credentials: false
    - uses: actions/setup-go@v6
      with:
        go-version-file: go.mod
        cache-dependency-path: "**/go.sum"
    - uses: azure/setup-helm@v4
      with:
        version: v4.2.0
    - name: Prepare the programs that tests need in CI
      run: |
        sudo apt-get update -q
        sudo apt-get install -qy --no-install-recommends prometheus libxml2-utils
        # The runner has Chromium, whose sandbox needs user namespaces.
        sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
    - run: make test
