"""The web page in Debian's Chromium. SCREENSHOTS=FOLDER in the environment keeps a picture of each test."""

import csv
import io
import os
import tempfile
import unittest
from pathlib import Path

import numpy as np
from playwright.sync_api import expect, sync_playwright

from bench.client import NPY, Daemon, json_request, request, to_npy

TOKEN = "a-token-for-the-page-test"
SIGNED = {"Authorization": f"Bearer {TOKEN}"}
MARKUP = "<img src=x onerror=alert(1)>"

expect.set_options(timeout=60_000)


class Page(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        (cls.folder / "token").touch(0o600)
        (cls.folder / "token").write_text(TOKEN)
        cls.open = cls.enterClassContext(Daemon(Path("build/gprd")))
        cls.locked = cls.enterClassContext(
            Daemon(Path("build/gprd"), ["--token-file", str(cls.folder / "token")])
        )
        chromium = cls.enterClassContext(sync_playwright()).chromium
        cls.browser = cls.enterClassContext(chromium.launch(executable_path="/usr/bin/chromium"))

    def visit(self, daemon, fragment=""):
        self.origin = f"http://127.0.0.1:{daemon.port}/"
        self.faults, self.urls = [], []
        self.page = page = self.browser.new_page(viewport={"width": 1380, "height": 940})
        self.addCleanup(page.close)
        page.on("pageerror", self.faults.append)
        page.on("console", lambda line: "Failed to load" in line.text or self.faults.append(line.text))
        page.on("dialog", lambda box: box.accept() if box.type == "confirm" else self.faults.append(box))
        page.on("request", lambda sent: self.urls.append(sent.url.removeprefix("blob:")))
        self.assertIn(
            "default-src 'none'", page.goto(self.origin + fragment).headers["content-security-policy"]
        )
        return page

    def tearDown(self):
        self.assertEqual(self.faults, [])
        self.assertEqual([url for url in self.urls if not url.startswith(self.origin) or TOKEN in url], [])
        self.photograph(self._testMethodName)

    def photograph(self, name):
        if folder := os.environ.get("SCREENSHOTS"):
            self.page.screenshot(path=Path(folder, f"{name}.png"), full_page=True, caret="initial")

    def drop(self, name, text, zone="#drop"):
        expect(self.page.locator(zone)).to_be_visible()
        script = """([name, text]) => {
            const transfer = new DataTransfer();
            transfer.items.add(new File([text], name));
            return transfer;
        }"""
        transfer = self.page.evaluate_handle(script, [name, text])
        self.page.dispatch_event(zone, "drop", {"dataTransfer": transfer})

    def expect_plot(self):
        expect(self.page.locator("[aria-busy=true]")).to_have_count(0)
        expect(self.page.locator("#plot")).to_be_visible()
        expect(self.page.locator("#plot")).to_have_js_property("naturalWidth", 900)

    def plotted(self):
        self.expect_plot()
        return self.saved("#save-plot").decode()

    def fit(self, name, text, **roles):
        self.drop(name, text)
        for column, role in roles.items():
            self.page.get_by_label(f"Use of {column}").select_option(role)
        self.page.click("#start")
        expect(self.page.locator("#summary:visible, .error:visible")).to_have_id("summary")

    def predictions(self):
        expect(self.page.locator("#answer")).to_be_visible()
        return list(csv.DictReader(io.StringIO(self.saved("#download").decode("utf-8-sig"))))

    def saved(self, button):
        with self.page.expect_download() as download:
            self.page.click(button)
        return download.value.path().read_bytes()

    def test_groups_are_forecast_with_a_token(self):
        page = self.visit(self.locked)
        page.fill("#token", "wrong")
        page.keyboard.press("Enter")
        expect(page.locator("#token-error")).to_be_visible()
        page.fill("#token", TOKEN)
        page.keyboard.press("Enter")
        expect(page.locator("#device")).to_contain_text(self.locked.ask(request("/health"))["device"]["name"])
        expect(page.locator("#memory-text")).to_contain_text("MiB")

        self.fit("my shops.csv", Path("examples/shops.csv").read_text(), shop="group")
        expect(page.locator("#model-name")).to_have_text("my-shops")
        page.select_option("#group", "Old Town")
        self.assertIn(">my-shops: Old Town<", self.plotted())
        expect(page.locator("#summary")).to_contain_text("season")
        page.fill("#horizon", "24")
        page.click("#ask")
        rows = self.predictions()
        self.assertEqual((len(rows), rows[0]["month"], rows[-1]["shop"]), (72, "2025-01-01", "Millside"))
        self.assertIn(">2026<", self.plotted())
        self.photograph("page")
        page.get_by_label("Components").check()
        self.assertIn(">trend<", self.plotted())
        self.assertEqual(
            self.saved("#export"), self.locked.call(request("/models/my-shops/file", headers=SIGNED))
        )

    def test_a_table_predicts_typed_values_and_a_file_and_is_explained(self):
        page = self.visit(self.open)
        self.fit("houses.csv", Path("examples/houses.csv").read_text())
        expect(page.get_by_label("Use of id")).to_have_value("unused")
        expect(page.locator("#facts")).to_contain_text("left out: id")
        typed = page.locator("#typed")
        typed.get_by_label("district").select_option("Millside")
        typed.get_by_label("area_m2").fill("120")
        page.click("#ask")
        point = [["Millside", 120, None, "black"]]
        expected = self.open.ask(
            json_request("/predict", model="houses", x=point, interval=0.95, include_noise=True)
        )
        self.assertEqual(float(self.predictions()[0]["upper"]), expected["upper"][0])

        page.get_by_label("A file", exact=True).check()
        self.drop("new.csv", 'door,note,age,area_m2,district\nred,"a, ""b""",5,80,Moon\n', "#points")
        self.assertEqual(self.predictions()[0]["note"], 'a, "b"')
        expect(page.locator("#results td").last).to_have_text('a, "b"')
        expect(page.locator("#answer-warnings")).to_contain_text("Moon")

        page.click("#explain summary")
        expect(page.locator("#explanation td").first).to_have_text("area_m2")
        page.click("#details summary")
        for view, words in {"Checks": "lowest third", "Effects": "with interactions"}.items():
            page.get_by_label(view).check()
            self.assertIn(words, self.plotted())
        self.photograph("table")
        page.set_viewport_size({"width": 390, "height": 800})
        self.assertEqual(page.evaluate("document.documentElement.scrollWidth"), 390)

    def test_counts_take_an_exposure_and_numbers_can_be_categories(self):
        page = self.visit(self.open)
        rows = "".join(f"{i % 2 + 7},{(i + 1) * 10 * (1 + 2 * (i % 2))},{(i + 1) * 10}\n" for i in range(20))
        self.fit("calls.csv", f"desk,calls,hours\n{rows}", desk="category", calls="target", hours="exposure")
        page.locator("#typed").get_by_label("desk").select_option("8")
        page.locator("#typed").get_by_label("hours").fill("100")
        page.click("#ask")
        self.assertAlmostEqual(float(self.predictions()[0]["mean"]), 300, delta=15)

    def test_names_and_labels_stay_text(self):
        page = self.visit(self.open)
        rows = "".join(f"<i>{i % 2};{[MARKUP, '<b>'][i // 2 % 2]};{i},5;{i * i % 7}\n" for i in range(24))
        self.fit("<i>.csv", f"site;<b>kind;{MARKUP};<i>y\n{rows}", site="group")
        page.click("#ask")
        page.click("#explain summary")
        for part in "#columns", "#facts", "#typed", "#results", "#explanation":
            expect(page.locator(part)).to_contain_text(MARKUP)
        self.expect_plot()
        self.assertEqual(page.locator("img:not(#plot), b, i").count(), 0)

    def test_options_change_the_columns_and_refusals_are_shown(self):
        page = self.visit(self.open)
        self.drop("book.xlsx", "PK")
        expect(page.locator("#fit-error")).to_contain_text("as CSV")
        self.drop("numbered.csv", "1990,2000\n1,2\n2,3\n3,5\n")
        expect(page.get_by_label("Use of column 1")).to_be_visible()
        page.click("#options summary")
        page.fill("#more", "header=true&kernal=rbf")
        page.keyboard.press("Tab")
        expect(page.get_by_label("Use of 2000")).to_have_value("target")
        page.click("#start")
        expect(page.locator("#fit-error")).to_contain_text("kernal")

    def test_a_job_shows_progress_and_can_be_cancelled(self):
        x = np.random.default_rng(0).random((8000, 8))
        fields = {"model": "slow", "kernel": "matern32", "method": "exact", "optimize": {"restarts": 50}}
        job = self.open.ask(
            request("/fit", to_npy(x, np.sin(9 * x).sum(1)), NPY, fields, {"Prefer": "respond-async"})
        )
        page = self.visit(self.open)
        expect(page.locator("#jobs progress")).to_be_visible()
        expect(page.locator("#jobs")).to_contain_text("evaluation")
        self.photograph("job")
        page.get_by_role("button", name="Cancel").click()
        expect(page.locator("#jobs-card")).to_be_hidden()
        self.assertEqual(self.open.ask(request(f"/jobs/{job['job']}"))["state"], "cancelled")

    def test_a_model_is_linked_to_and_deleted(self):
        x = np.random.default_rng(0).random((40, 2))
        self.open.ask(json_request("/fit", model="pair", x=x, y=np.sin(5 * x), kernel="matern32"))
        page = self.visit(self.open, "#pair")
        self.expect_plot()
        page.select_option("#output", "1")
        self.assertIn("Mean of y[1]", self.plotted())
        page.click("#delete")
        expect(page.locator("#models a", has_text="pair")).to_have_count(0)
        self.assertNotIn("pair", [entry["model"] for entry in self.open.ask(request("/models"))["models"]])
