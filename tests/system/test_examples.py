"""Runs each example against the real daemon, and checks what it claims."""

import csv
import json
import math
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from xml.etree import ElementTree

from bench.client import Daemon


class Examples(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.daemon = cls.enterClassContext(Daemon(Path("build/gprd")))
        cls.folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))

    def run_example(self, name, *interpreter):
        command = [*interpreter, Path("examples", name).resolve(), f"http://127.0.0.1:{self.daemon.port}"]
        return subprocess.run(command, cwd=self.folder, check=True, stdout=subprocess.PIPE, text=True).stdout

    def labels(self, picture):
        return list(ElementTree.parse(self.folder / picture).getroot().itertext())

    def test_co2_forecast(self):
        lines = self.run_example("co2-forecast.sh").splitlines()
        spring, autumn = csv.DictReader(lines[-3:])
        # The record ends near 371 ppm in 2001, rises by 1 to 3 ppm a year, and swings by about 6.
        self.assertTrue(375 < float(spring["mean"]) < 385, spring)
        self.assertTrue(4 < float(spring["mean"]) - float(autumn["mean"]) < 8, autumn)
        self.assertIn("2006", self.labels("co2.svg"))

    def test_kriged_map(self):
        self.run_example("kriged-map.sh")
        self.assertIn("Mean of rain_mm", self.labels("rain.svg"))
        grid = list(csv.DictReader((self.folder / "rain.csv").read_text().splitlines()))
        wettest = max(grid, key=lambda row: float(row["mean"]))
        self.assertEqual(len(grid), 61 * 36)
        self.assertLess(math.dist((float(wettest["lon"]), float(wettest["lat"])), (7, 46)), 0.25)
        self.assertAlmostEqual(float(wettest["mean"]), 100, delta=5)

    def test_bayesian_optimisation(self):
        best = json.loads(self.run_example("bayesian-optimisation.sh").splitlines()[-1])
        self.assertTrue(0.397 < best["best_y"] < 0.6, best)

    def test_numpy_arrays(self):
        printed = dict(re.findall(r"(.+): (.+)", self.run_example("numpy_arrays.py", sys.executable)))
        self.assertAlmostEqual(float(printed["noise variance"]), 0.01, delta=0.003)
        self.assertLess(float(printed["RMSE"]), 0.05)
        self.assertGreater(float(printed["within two standard deviations"]), 0.85)
