"""Runs the commands in each guide against the real daemon, and checks what the guide claims.

PICTURES=docs/images in the environment redraws the guides' pictures.
"""

import csv
import json
import math
import os
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path
from xml.etree import ElementTree

from bench.client import Daemon

STRICT = 'set -euo pipefail; curl() { command curl --show-error --fail "$@"; }\n'
BETWEEN = "\nprintf '\\0'\n"


def table(text):
    return list(csv.DictReader(text.splitlines()))


class Guides(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.address = f"127.0.0.1:{cls.enterClassContext(Daemon(Path('build/gprd'))).port}"

    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        (self.folder / "examples").symlink_to(Path("examples").resolve())

    def output(self, *command):
        return subprocess.run(command, cwd=self.folder, check=True, stdout=subprocess.PIPE, text=True).stdout

    def blocks(self, guide, language):
        text = Path(f"docs/guides/{guide}.md").read_text().replace("localhost:8470", self.address)
        return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)

    def follow(self, guide):
        """What each block of commands prints, when they all run in one shell."""
        printed = self.output("bash", "-c", STRICT + BETWEEN.join(self.blocks(guide, "sh"))).split("\0")
        for picture in self.folder.glob("*.svg") if "PICTURES" in os.environ else []:
            shutil.copy(picture, os.environ["PICTURES"])
        return printed

    def labels(self, picture):
        return list(ElementTree.parse(self.folder / picture).getroot().itertext())

    def test_forecast(self):
        summary, weeks, checks, months = self.follow("forecast")
        self.assertRegex(summary, "trend.*yearly season")
        weeks = table(weeks)
        self.assertEqual((len(weeks), weeks[0]["date"]), (52, "2002-01-05"))
        # The record ends near 371 ppm in 2001, rises by 1 to 3 ppm a year, and swings by about 6.
        means = [float(week["mean"]) for week in weeks]
        self.assertTrue(371 < sum(means) / 52 < 374 and 4 < max(means) - min(means) < 9, means)
        self.assertIn("2006", self.labels("co2.svg"))
        checks = json.loads(checks)
        self.assertLess(checks["rmse"], min(3, checks["plain"] / 3))
        for shop, busiest in {
            "Harbour": "2025-07-01",
            "Old Town": "2025-12-01",
            "Millside": "2025-04-01",
        }.items():
            rows = [row for row in table(months) if row["shop"] == shop]
            self.assertIn(
                busiest, [row["month"] for row in sorted(rows, key=lambda row: float(row["mean"]))[-2:]]
            )

    def test_table(self):
        model, houses, explained = self.follow("table")
        model, explained = json.loads(model), json.loads(explained)
        self.assertEqual((model["target"], model["ignored"][0]["column"], model["n"]), ("price", "id", 200))
        for house, price in zip(table(houses), (400, 250), strict=True):
            self.assertAlmostEqual(float(house["mean"]), price, delta=0.06 * price)
            self.assertTrue(house["address"] and float(house["lower"]) < price < float(house["upper"]))
        self.assertEqual(
            [item["name"] for item in explained["inputs"]], ["area_m2", "district", "age", "door"]
        )
        self.assertLess(explained["inputs"][-1]["total"], 0.01)
        self.assertLess(explained["checks"]["rmse"], 30)
        self.assertAlmostEqual(explained["checks"]["coverage95"], 0.95, delta=0.04)
        self.assertIn("Old Town", self.labels("houses.svg"))

    @unittest.skipUnless(shutil.which("Rscript"), "needs R, with httr2 and jsonlite")
    def test_r(self):
        (self.folder / "guide.r").write_text(*self.blocks("table", "r"))
        light, heavy = (
            float(line.split()[3]) for line in self.output("Rscript", "guide.r").splitlines()[-2:]
        )
        self.assertTrue(24 < light < 30 and 13 < heavy < 17, (light, heavy))

    def test_map(self):
        model, _, block = self.follow("map")
        self.assertEqual(json.loads(model)["inputs"], ["lon", "lat"])
        self.assertIn("Mean of rain_mm", self.labels("rain.svg"))
        grid = table((self.folder / "rain-grid.csv").read_text())
        wettest = max(grid, key=lambda row: float(row["mean"]))
        self.assertLess(math.dist((float(wettest["lon"]), float(wettest["lat"])), (7, 46)), 0.25)
        self.assertAlmostEqual(float(wettest["mean"]), 100, delta=5)
        self.assertGreater(float(wettest["probability"]), 0.99)
        block = json.loads(block)
        self.assertAlmostEqual(block["mean"][0], 75, delta=3)
        self.assertLess(block["variance"][0], min(float(row["variance"]) for row in grid))

    def test_emulator(self):
        _, run, explained, runs = self.follow("emulator")
        run = json.loads(run)
        self.assertAlmostEqual(run["mean"][0], 3.70, delta=0.03 * 3.70)
        self.assertLess(run["probability"][0], 0.01)
        names = [item["name"] for item in json.loads(explained)["inputs"]]
        self.assertEqual((set(names[:2]), names[-1]), ({"depth_mm", "length_m"}, "width_mm"))
        self.assertIn("change in sag_mm", self.labels("beam.svg"))
        self.assertEqual([1 <= float(row["length_m"]) <= 2 for row in table(runs)], [True] * 4)

    def test_optimise(self):
        _, best, _ = self.follow("optimise")
        yields = [float(trial["yield"]) for trial in table((self.folder / "trials.csv").read_text())]
        self.assertEqual(len(yields), 24)
        self.assertGreater(json.loads(best)["yield"], 88)
        self.assertIn("Mean of yield", self.labels("reaction.svg"))

    def test_bayesian_optimisation_script(self):
        printed = self.output("examples/bayesian-optimisation.sh", f"http://{self.address}")
        self.assertEqual(len(table((self.folder / "trials.csv").read_text())), 40)
        self.assertTrue(0.397 < json.loads(printed.splitlines()[-1])["loss"] < 0.42, printed)
