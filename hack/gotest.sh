#!/usr/bin/env bash
# Runs go test -json, and keeps the test programs in bin/tests. Linking one that holds Kubernetes takes longer than most
# take to run, and Go links a program that it finds there again only after a change.
#
# Usage: gotest.sh "PACKAGE..." [FLAG...]
set -uo pipefail
read -ra all <<<"$1"
shift

# Go names a program after its package's folder, so a package whose name is taken waits for the next round.
status=0
for ((round = 1; ; round++)); do
  packages=$(printf '%s\n' "${all[@]}" | awk -F/ -v round="$round" '!listed[$0]++ && ++named[$NF] == round')
  [ -n "$packages" ] || exit "$status"
  # shellcheck disable=SC2086 # Each package is one word.
  go test -json -o "bin/tests/$round/" -ldflags=-s $packages "$@" || status=$?
done
