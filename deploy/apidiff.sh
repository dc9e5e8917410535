#!/usr/bin/env bash
# Fails if the Go API breaks a program that was written for the released commit.
# Run it as `make apidiff`.
set -euo pipefail

apidiff=$(go -C deploy/tools/checks tool -n apidiff)
module=$(go list -m)
programs=$(go run ./deploy/fetch released)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

(cd "$programs/../src" && "$apidiff" -m -w "$work/released" "$module")
# apidiff exits with 0 whatever it finds, and names each internal package that it passes over.
"$apidiff" -m -incompatible "$work/released" "$module" >"$work/breaks" 2> >(grep -v '^Ignoring internal package' >&2)
if [[ -s $work/breaks ]]; then
  echo "These changes break the released Go API:"
  cat "$work/breaks"
  exit 1
fi
echo "The Go API is compatible with the released one."
