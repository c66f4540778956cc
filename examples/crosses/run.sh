#!/usr/bin/env bash
# Crosses the columns A and B of a log with its column C, hashes each cross to one of 1,000 buckets,
# and sums the buckets' embeddings in each row. An empty field is a missing feature.
# The log is CSV under a header. Further options go to `sporadic run`.
set -euo pipefail
(($# >= 5)) || { echo "usage: $0 PROGRAM LOG.csv A B C [OPTION...]" >&2 && exit 2; }
program=$1 log=$2
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

python3 "$(dirname "$0")/columns.py" "$log" "${@:3:3}" >"$work/columns.json"

# In place of trained embeddings, bucket i has (1, i): a row then shows how many crosses it has, and
# the sum of their buckets.
{
  echo "%%MatrixMarket matrix array real general"
  echo 1000 2
  printf '1\n%.0s' {1..1000}
  seq 0 999
} >"$work/table.mtx"

"$program" run "$(dirname "$0")/graph.json" --inputs "$work/columns.json" \
  --input table="$work/table.mtx" "${@:6}"
