#!/bin/sh
# Kriges scattered readings by longitude and latitude. Writes the made-up readings to stations.csv, maps of the
# estimate and its uncertainty to rain.svg, and a grid for a GIS to rain.csv.
# Usage: examples/kriged-map.sh [URL]
set -eu
url=${1:-http://localhost:8470}
export LC_ALL=C

# Two wet ridges, seen by 150 stations that are denser in the west and off by a few millimetres.
awk 'BEGIN {
    print "station,lon,lat,rain_mm"
    for (i = 1; i <= 150; i++) {
        lon = 5 + 6 * (i * 0.7548777 % 1) ^ 1.6
        lat = 45 + 3.5 * (i * 0.5698403 % 1)
        rain = 40 + 60 * exp(-(lon - 7) ^ 2 - 2 * (lat - 46 - 0.3 * (lon - 7)) ^ 2)
        rain += 35 * exp(-(lon - 9.5) ^ 2 - 3 * (lat - 47.5) ^ 2) + 3 * sin(i * i)
        printf "S%03d,%.4f,%.4f,%.1f\n", i, lon, lat, rain
    }
}' >stations.csv

# With geographic distance, the length scale comes back in km.
curl -sS --fail-with-body "$url/fit?model=rain&x=lon,lat&y=rain_mm" \
    --url-query 'kernel={"type":"matern52","distance":"geographic"}' \
    -H 'Content-Type: text/csv' --data-binary @stations.csv

curl -sS --fail-with-body -o rain.svg "$url/models/rain/plot.svg"

awk 'BEGIN { print "lon,lat"; for (i = 0; i <= 60; i++) for (j = 0; j <= 35; j++) print 5 + i / 10 "," 45 + j / 10 }' |
    curl -sS --fail-with-body -o rain.csv "$url/predict?model=rain" \
        -H 'Content-Type: text/csv' -H 'Accept: text/csv' --data-binary @-
