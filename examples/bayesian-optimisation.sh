#!/bin/sh
# Minimises a function in 30 trials: fit, try the point with the lowest lower bound, append the result, repeat.
# Usage: examples/bayesian-optimisation.sh [URL]
set -eu
url=${1:-http://localhost:8470}

post() {
    curl -sS --fail-with-body "$url$1" --data-binary @-
}

# Put your experiment here: a list of points in, {"x": points, "y": results} out. This is Branin's function,
# whose least value is 0.398.
experiment() {
    jq -c '(1 | atan * 4) as $pi | {x: ., y: map(. as [$a, $b] |
        pow($b - 5.1 * pow($a / $pi; 2) / 4 + 5 * $a / $pi - 6; 2) + 10 * (1 - 1 / (8 * $pi)) * ($a | cos) + 10)}'
}

trials=$(echo '[[-4,2], [-2,9], [1,14], [2,5], [5,11], [7,1], [9,7], [0,0]]' | experiment)
echo "$trials" | jq '. + {model: "branin", kernel: "matern52", bounds: [[-5,10], [0,15]], persist: false}' |
    post /fit >/dev/null

grid=$(jq -nc '[range(-5; 10.01; 0.125) as $a | range(0; 15.01; 0.25) | [$a, .]]')
for _ in $(seq 22); do
    untried=$(printf '%s %s' "$grid" "$trials" | jq -cs '.[0] - .[1].x')
    best=$(echo "$untried" | jq -c '{model: "branin", x: ., interval: 0.9}' | post /predict | jq '.lower | index(min)')
    trial=$(echo "$untried" | jq -c "[.[$best]]" | experiment)
    echo "$trial"
    echo "$trial" | jq '. + {refit: true}' | post /models/branin/append >/dev/null
    trials=$(printf '%s %s' "$trials" "$trial" | jq -cs '{x: map(.x[]), y: map(.y[])}')
done

echo "$trials" | jq -c '(.y | index(min)) as $i | {best_x: .x[$i], best_y: .y[$i]}'
