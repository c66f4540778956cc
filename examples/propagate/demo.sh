#!/usr/bin/env bash
# Runs graph.json on the files beside it with the program $1, and labels the result.
set -euo pipefail
program=$(realpath "$1")
cd "$(dirname "$0")"
arguments=(run graph.json --input adj=borders.mtx --input x=languages.mtx
           --input members=members.txt --input groups=groups.txt)

cat <<TEXT
Start in a country of South America and cross two land borders (turning back is allowed).
How many such trips end where each language is spoken?

Two sparse products carry the languages across the borders, and a segment mean averages the
countries of each region. In examples/propagate:

  sporadic ${arguments[*]}

TEXT
"$program" "${arguments[@]}" | awk '
  BEGIN { split("Andes,Southern Cone,Brazil,Guianas", regions, ",") }
  NR == 1 { printf "%-16s%12s%12s%12s%12s%12s\n", "Starting in", "Spanish", "Portuguese", "English", "Dutch", "French" }
  NR > 1 { printf "%-16s%12s%12s%12s%12s%12s\n", regions[NR - 1], $1, $2, $3, $4, $5 }'
