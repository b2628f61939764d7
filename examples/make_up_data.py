#!/usr/bin/env python3
"""Writes the made-up tables that the guides use. Nothing in them was measured, so their truth is known."""

import csv
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator

Table = dict[str, Any]

DISTRICTS = {"Harbour": 1.3, "Old Town": 1.15, "Northfield": 1.0, "Millside": 0.8}


def shops(rng: Generator) -> Table:
    """Six years of monthly sales: each shop grows at its own rate, and has its own busiest month."""
    months = np.arange(72)
    table: Table = {"month": [], "shop": [], "sales": []}
    for shop, level, growth, peak in (
        ("Harbour", 420, 0.08, 6),
        ("Old Town", 900, 0.03, 11),
        ("Millside", 260, -0.04, 3),
    ):
        season = 0.2 * np.exp(np.cos(2 * np.pi * (months - peak) / 12))
        sales = level * np.exp(growth * months / 12 + season + rng.normal(0, 0.03, len(months)))
        table["month"] += [f"{2019 + month // 12}-{month % 12 + 1:02}" for month in months]
        table["shop"] += [shop] * len(months)
        table["sales"] += sales.round().tolist()
    return table


def houses(rng: Generator) -> Table:
    """Prices in thousands, give or take 6%. The door plays no part, and a few ages are unknown."""
    n = 200
    area, age = rng.lognormal(4.6, 0.35, n).round(), rng.integers(0, 100, n)
    district = rng.choice(list(DISTRICTS), n)
    price = 6 * area**0.85 * (1 + 0.3 * np.exp(-age / 15)) * np.array([DISTRICTS[name] for name in district])
    return {
        "id": range(1001, 1001 + n),
        "district": district,
        "area_m2": area,
        "age": ["" if rng.random() < 0.03 else years for years in age],
        "door": rng.choice(["red", "green", "black"], n),
        "price": (price * rng.lognormal(0, 0.06, n)).round(),
    }


def rain(rng: Generator) -> Table:
    """Two wet ridges, the wetter with 100 mm at 7 E, 46 N. Gauges err by 2 mm, and crowd the west."""
    n = 150
    lon, lat = 5 + 6 * rng.random(n) ** 1.4, 45 + 3.5 * rng.random(n)
    mm = 40 + 60 * np.exp(-((lon - 7) ** 2) - 2 * (lat - 46 - 0.3 * (lon - 7)) ** 2)
    mm += 35 * np.exp(-((lon - 9.5) ** 2) - 3 * (lat - 47.5) ** 2) + rng.normal(0, 2, n)
    stations = [f"S{i:03}" for i in range(n)]
    return {"station": stations, "lon": lon.round(3), "lat": lat.round(3), "rain_mm": mm.round(1)}


def beams(rng: Generator) -> Table:
    """The sag of a steel cantilever with a load at its tip, F L^3 / 3 E I, on a Latin hypercube. No noise."""
    n = 60
    ranges = {"length_m": (1, 2), "width_mm": (40, 60), "depth_mm": (60, 120), "load_kn": (1, 3)}
    table: Table = {
        name: (low + (high - low) * (rng.permutation(n) + rng.random(n)) / n).round(3)
        for name, (low, high) in ranges.items()
    }
    inertia = table["width_mm"] * table["depth_mm"] ** 3 / 12
    sag = table["load_kn"] * (1000 * table["length_m"]) ** 3 / (3 * 200 * inertia)
    return {**table, "sag_mm": sag.round(5)}


def write(make: Callable[[Generator], Table]) -> None:
    table = make(np.random.default_rng(0))
    with Path(__file__).with_name(f"{make.__name__}.csv").open("w", newline="") as file:
        out = csv.writer(file, lineterminator="\n")
        out.writerow(table)
        for row in zip(*table.values(), strict=True):
            out.writerow(f"{cell:.10g}" if isinstance(cell, float) else cell for cell in row)


if __name__ == "__main__":
    for table_maker in shops, houses, rain, beams:
        write(table_maker)
