"""The dashboard in headless Chromium."""

import shutil
from urllib.parse import parse_qs, quote, urlencode, urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from support.waiting import wait_until

PATIENCE_MS = 90_000
# Software WebGL costs by the pixel.
WINDOW = {"width": 900, "height": 560}
FLAGS = ["--disable-gpu", "--enable-unsafe-swiftshader", "--disable-quic"]
PHONE = {"width": 390, "height": 700}
HOSTILE = '=1+1<img src=x onerror="alert(1)">\'"'
TOKENS = {name: f"{name}-0123456789abcdef" for name in ("ann", "root")}

expect.set_options(timeout=PATIENCE_MS)


def launch(playwright):
    program = shutil.which("chromium")
    assert program, "install chromium, as scripts/test does"
    return playwright.chromium.launch(executable_path=program, args=FLAGS)


def shown(value):
    """As the page rounds a value under a thousand."""
    return f"{value:.4g}"


class Dashboard:
    """`faults` collects script errors, breaches of the policy and requests to other servers."""

    def __init__(self, page):
        self.page = page
        self.faults = []
        self.origins = ["blob:", "data:"]
        page.set_default_timeout(PATIENCE_MS)
        page.on("pageerror", lambda error: self.faults.append(str(error)))
        page.on("dialog", lambda dialog: (self.faults.append(dialog.message), dialog.dismiss()))
        page.on("console", self._note_message)
        page.on("request", self._note_request)

    def _note_message(self, message):
        if message.type == "error" and "Failed to load resource" not in message.text:
            self.faults.append(message.text)

    def _note_request(self, request):
        if not request.url.startswith(tuple(self.origins)):
            self.faults.append(request.url)

    def open(self, server, view, **parameters):
        self.origins.append(server.url + "/")
        self.page.goto(f"{server.url}/#{view}?{urlencode(parameters, quote_via=quote)}")

    def in_address(self, name):
        """None if the address has no such parameter."""
        fragment = urlsplit(self.page.evaluate("location.href")).fragment
        return parse_qs(fragment.partition("?")[2]).get(name, [None])[0]

    def figure(self, label):
        return self.page.get_by_role("group", name=label, exact=True).locator("strong")

    @property
    def health(self):
        return self.page.get_by_role("status", name="Health")

    def enter(self, label, text):
        self.page.get_by_label(label, exact=True).filter(visible=True).first.fill(str(text))
        self.page.keyboard.press("Enter")

    def rows_of(self, table):
        """The text of each cell of a table's body."""
        rows = self.page.get_by_role("table", name=table, exact=True).locator("tbody tr")
        return [text.split("\t") for text in rows.all_inner_texts()]

    def expect_rows(self, table, rows):
        self.wait_until(
            lambda: self.rows_of(table) == rows, lambda: f"{rows}, not {self.rows_of(table)}"
        )

    def expect_selection(self, server, kpi, condition):
        truth = server.one(
            f"select count(*) as n, avg({kpi}) as mean from events where {condition}"
        )
        assert truth["n"] > 0
        expect(self.figure("Events in the selection")).to_have_text(f"{truth['n']:,}")
        expect(self.figure(f"{kpi}, arithmetic mean")).to_have_text(shown(truth["mean"]))

    def wait_until(self, condition, what="the page"):
        return wait_until(condition, what, PATIENCE_MS / 1000)

    def drop(self, text):
        """Drops a file on the map."""
        script = "t => { const d = new DataTransfer(); d.items.add(new File([t], 'f')); return d }"
        transfer = self.page.evaluate_handle(script, text)
        self.page.locator(".stage:visible").first.dispatch_event("drop", {"dataTransfer": transfer})

    def click(self, name, role="button"):
        self.page.get_by_role(role, name=name, exact=True).click()

    def choose(self, label, option):
        self.page.get_by_role("combobox", name=label).select_option(option)

    def middle(self, right=0, down=0):
        """A point of the map, in the window's pixels."""
        box = self.page.locator(".map canvas:visible").first.bounding_box()
        return box["x"] + box["width"] / 2 + right, box["y"] + box["height"] / 2 + down

    def expect_under_pointer(self, text, right=0, down=0):
        """The tip comes from what the map has drawn there."""
        tip = self.page.locator("main > .page:not([inert]) .tip").first

        def shows():
            self.page.mouse.move(*self.middle(right, down))
            return text in tip.text_content()

        self.wait_until(shows, lambda: f"{text!r}, not {tip.text_content()!r}")

    def draw(self, tool, offsets):
        self.click(tool)
        for offset in offsets:
            self.page.mouse.click(*self.middle(*offset))
        self.page.keyboard.press("Enter")

    def download(self, name):
        with self.page.expect_download() as started:
            self.click(name)
        return started.value.path().read_text()


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright, launch(playwright) as launched:
        yield launched


@pytest.fixture
def dashboard(browser):
    with browser.new_context(viewport=WINDOW, reduced_motion="reduce") as context:
        opened = Dashboard(context.new_page())
        yield opened
    assert opened.faults == []


@pytest.fixture
def ingested(write_config, geosluice, serve):
    def run_and_serve(settings):
        config = write_config(settings | {"table": {"location": "events"}})
        geosluice("run", config)
        return serve(config)

    return run_and_serve
