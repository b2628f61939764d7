"""The web page in Debian's Chromium. SCREENSHOTS=FOLDER in the environment keeps a picture of each test."""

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

expect.set_options(timeout=90_000)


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

    def drop(self, name, text):
        expect(self.page.locator("#drop")).to_be_visible()
        script = """([name, text]) => {
            const transfer = new DataTransfer();
            transfer.items.add(new File([text], name));
            return transfer;
        }"""
        transfer = self.page.evaluate_handle(script, [name, text])
        self.page.dispatch_event("#drop", "drop", {"dataTransfer": transfer})

    def expect_plot(self):
        expect(self.page.locator("#plot")).to_have_js_property("naturalWidth", 900)
        expect(self.page.locator("#plot-note")).to_be_hidden()

    def saved(self, button):
        with self.page.expect_download() as download:
            self.page.click(button)
        return download.value.path().read_bytes()

    def test_a_csv_becomes_a_plotted_forecast_with_a_token(self):
        page = self.visit(self.locked)
        page.fill("#token", "wrong")
        page.keyboard.press("Enter")
        expect(page.locator("#token-error")).to_be_visible()
        page.fill("#token", TOKEN)
        page.keyboard.press("Enter")
        expect(page.locator("#device")).to_contain_text(self.locked.ask(request("/health"))["device"]["name"])
        expect(page.locator("#memory-text")).to_contain_text("MiB")

        self.drop(
            "co2 weekly.csv", "".join(Path("examples/co2-weekly.csv").read_text().splitlines(True)[:600])
        )
        page.fill("#period", "365.25")
        page.select_option("#mean", "linear")
        page.click("#start")
        expect(page.locator("#model-name")).to_have_text("co2-weekly")
        expect(page.locator("#parameters")).to_contain_text("365.25")
        expect(page.locator("#warnings")).to_contain_text("missing")
        self.expect_plot()
        page.fill("#to", "1975-06-01")
        page.keyboard.press("Enter")
        self.expect_plot()
        self.assertIn(b">1974<", self.saved("#save-plot"))
        self.assertEqual(
            self.saved("#export"), self.locked.call(request("/models/co2-weekly/file", headers=SIGNED))
        )

    def test_columns_are_picked_and_their_names_stay_text(self):
        page = self.visit(self.open)
        rows = "".join(f"<b>{i}</b>;{i % 5},5;{i * i % 7};{i}\n" for i in range(8))
        self.drop("<i>.csv", f"site;{MARKUP};depth;other\n{rows}")
        page.get_by_label(f"Use of {MARKUP}").select_option("target")
        page.get_by_label("Use of other").select_option("unused")
        page.fill("#name", "markup")
        page.select_option("#kernel", "matern32")
        page.click("#start")
        expect(page.locator("#facts")).to_contain_text(MARKUP)
        self.expect_plot()
        model = self.open.ask(request("/models/markup"))
        self.assertEqual((model["inputs"], model["target"]), (["depth"], MARKUP))
        self.assertEqual(page.locator("img:not(#plot), b, i").count(), 0)

    def test_the_daemon_gives_the_roles_and_labels_stay_text(self):
        page = self.visit(self.open)
        rows = "".join(
            f"{i},{[MARKUP, 'plain'][i % 2]},{i * 7 % 12}.5,{i % 2 + i * 7 % 12}\n" for i in range(12)
        )
        self.drop("labels.csv", f"id,kind,size,price\n{rows}")
        for name, use in {"id": "", "kind": "category", "size": "x", "price": "y"}.items():
            expect(page.get_by_label(f"Use of {name}")).to_have_value(use)
        page.click("#start")
        expect(page.locator("#facts")).to_contain_text(MARKUP)
        expect(page.locator("#facts")).to_contain_text("left out: id")
        expect(page.locator("#summary")).to_be_visible()
        self.expect_plot()
        self.assertEqual(page.locator("img:not(#plot)").count(), 0)

    def test_a_column_divides_the_rows_into_groups(self):
        page = self.visit(self.open)
        self.drop("shops.csv", "shop,t,y\n" + "".join(f"{i % 2},{i // 2},{i * i % 7}\n" for i in range(12)))
        page.get_by_label("Use of shop").select_option("group")
        page.click("#start")
        expect(page.locator("#summary")).to_contain_text("2 groups")
        page.fill("#group", "1")
        page.keyboard.press("Enter")
        self.expect_plot()

    def test_a_refusal_is_shown(self):
        page = self.visit(self.open)
        self.drop("broken.csv", "t,level\n1,2\n2,3\n3,5\n")
        page.fill("#more", "kernal=rbf")
        page.click("#start")
        expect(page.locator("#fit-error")).to_contain_text("kernal")

    def test_reading_options_change_the_columns(self):
        page = self.visit(self.open)
        self.drop("numbered.csv", "1990,2000\n1,2\n2,3\n3,5\n")
        expect(page.get_by_label("Use of column 1")).to_be_visible()
        page.fill("#more", "header=true")
        page.keyboard.press("Tab")
        expect(page.get_by_label("Use of 2000")).to_have_value("y")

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
        self.expect_plot()
        self.assertIn(b"Mean of y[1]", self.saved("#save-plot"))
        page.set_viewport_size({"width": 400, "height": 800})
        self.assertEqual(page.evaluate("document.documentElement.scrollWidth"), 400)
        self.photograph("narrow")
        page.click("#delete")
        expect(page.locator("#models a", has_text="pair")).to_have_count(0)
        self.assertNotIn("pair", [entry["model"] for entry in self.open.ask(request("/models"))["models"]])
