#!/usr/bin/env bash
# Fails if a function of the kernels has the word SIGN, or if none of the planted file has.
# Usage: search.sh SIGN KERNELS.ptx PLANTED.ptx
set -euo pipefail

functions_with() {
  awk -v sign="[^a-z_]$1[^a-z_]" '
    /\.(entry|func) / && match($0, /_Z[A-Za-z0-9_]+/) { name = substr($0, RSTART, RLENGTH) }
    $0 ~ sign { print name }' "$2" | sort -u | c++filt
}

[[ -n $(functions_with "$1" "$3") ]] || { echo "the planted $1 was not found in $3" >&2 && exit 1; }
found=$(functions_with "$1" "$2")
[[ -z $found ]] || { printf '%s\n' "These use the host's code or data, as a $1 shows:" "$found" >&2 && exit 1; }
