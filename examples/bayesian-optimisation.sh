#!/bin/sh
# Minimises a function in 40 trials, which it keeps in trials.csv. Run it again, and it carries on from there.
# Usage: examples/bayesian-optimisation.sh [URL]
set -eu
url=${1:-http://localhost:8470}

suggest() {
    curl -sS --fail-with-body "$url/suggest" -H 'Content-Type: text/csv' --data-binary @trials.csv "$@" \
        --url-query 'space={"a": {"min": -5, "max": 10}, "b": {"min": 0, "max": 15}}' --url-query minimize=loss
}

# Put your experiment here: a table of points in, its rows with their losses out. This is Branin's function,
# whose least value is 0.398.
experiment() {
    LC_ALL=C awk -F, -v pi=3.141592653589793 'NR > 1 { printf "%s,%.12g\n", $0,
        ($2 - 5.1 * ($1 / pi) ^ 2 / 4 + 5 * $1 / pi - 6) ^ 2 + 10 * (1 - 1 / (8 * pi)) * cos($1) + 10 }'
}

[ -f trials.csv ] || echo a,b,loss >trials.csv
for _ in $(seq 40); do
    next=$(suggest -H 'Accept: text/csv')
    echo "$next" | experiment | tee -a trials.csv
done
suggest | jq -c .best
