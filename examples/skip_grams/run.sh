#!/usr/bin/env bash
# Pairs each word of a text with its neighbours, 1 to 3 words away, and prints the commonest pairs.
# Further options go to `sporadic run`: with --save-state and --load-state, each call draws anew.
set -euo pipefail
(($# >= 2)) || { echo "usage: $0 PROGRAM TEXT [OPTION...]" >&2 && exit 2; }
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

awk 'NR == 1 { sub(/^\357\273\277/, "") } { gsub(/\r/, " "); for (i = 1; i <= NF; i++) print $i }' \
  <"$2" >"$work/words.txt"
"$1" run "$(dirname "$0")/graph.json" --input words="$work/words.txt" \
  --output tokens="$work/tokens.txt" --output labels="$work/labels.txt" "${@:3}" >/dev/null

echo "$(wc -l <"$work/words.txt") words give $(wc -l <"$work/tokens.txt") pairs. The commonest:"
paste -d ' ' "$work/tokens.txt" "$work/labels.txt" | sort | uniq -c | sort -rn | awk 'NR <= 10'
