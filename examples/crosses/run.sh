#!/usr/bin/env bash
# Crosses the columns A and B of a log with its column C, hashes each cross to one of 1,000 buckets,
# and sums the buckets' embeddings in each row. An empty field is a missing feature.
# The log is CSV under a header, without quoted fields. Further options go to `sporadic run`.
set -euo pipefail
(($# >= 5)) || { echo "usage: $0 PROGRAM LOG.csv A B C [OPTION...]" >&2 && exit 2; }
program=$1 log=$2
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

column() {
  awk -F, -v name="$1" '
    { sub(/\r$/, "") }
    NR == 1 { sub(/^\357\273\277/, ""); for (i = 1; i <= NF; i++) if ($i == name) wanted = i }
    NR > 1 && wanted { print $wanted }
    END { exit !wanted }' <"$log" || { echo "$log has no column $1" >&2 && exit 1; }
}
column "$3" >"$work/a.txt"
column "$4" >"$work/b.txt"
column "$5" >"$work/c.txt"

# In place of trained embeddings, bucket i has (1, i): a row then shows how many crosses it has, and
# the sum of their buckets.
{
  echo "%%MatrixMarket matrix array real general"
  echo 1000 2
  printf '1\n%.0s' {1..1000}
  seq 0 999
} >"$work/table.mtx"

"$program" run "$(dirname "$0")/graph.json" --input a="$work/a.txt" --input b="$work/b.txt" \
  --input c="$work/c.txt" --input table="$work/table.mtx" "${@:6}"
