#!/bin/sh
# Fits a trend and a yearly season to weekly CO2 readings, forecasts by date, and draws co2.svg.
# The data: Keeling and Whorf 2004, Mauna Loa, public domain.
# Usage: examples/co2-forecast.sh [URL]
set -eu
url=${1:-http://localhost:8470}

curl -sS --fail-with-body "$url/fit?model=co2&mean=quadratic" \
    --url-query 'kernel={"type":"sum","terms":["matern12",{"type":"periodic","period":365.25}]}' \
    -H 'Content-Type: text/csv' --data-binary "@$(dirname "$0")/co2-weekly.csv"

curl -sS --fail-with-body "$url/predict" -H 'Accept: text/csv' \
    -d '{"model": "co2", "x": ["2005-05-15", "2005-10-01"], "interval": 0.95, "include_noise": true}'

curl -sS --fail-with-body -o co2.svg "$url/models/co2/plot.svg?from=1985&to=2008"
