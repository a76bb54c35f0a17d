"""Real servers on loopback, and tabs of Chromium on them."""

import json
import os
import shutil
from urllib.parse import urlsplit

import httpx
import pytest
from playwright.sync_api import expect

from kgpath.server.application import application
from kgpath.server.listening import Server, listening_socket
from kgpath.storage.review_file import Reviews

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
TOKEN = "secret"
PHONE = {"width": 360, "height": 700}

needs_chromium = pytest.mark.skipif(not CHROMIUM and not os.environ.get("CI"), reason="Chromium is not installed")
expect.set_options(timeout=120_000)


class Site:
    """A server on a thread of this process. It can be stopped, and started again at the same address."""

    def __init__(self, run, reviews):
        self.run = run
        self.reviews = Reviews(reviews)
        self.url = "http://127.0.0.1:0/"

    def start(self):
        app = application(self.run, self.reviews, token=TOKEN)
        self.server = Server(
            app, "127.0.0.1", listening_socket("127.0.0.1", urlsplit(self.url).port), app.state.stop_work
        )
        self.url = self.server.url

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.server.stop()

    def client(self):
        headers = {"Authorization": f"Bearer {TOKEN}"}
        return httpx.Client(base_url=f"{self.url}api/", headers=headers, trust_env=False, timeout=120)

    def get(self, route, **values):
        with self.client() as client:
            return client.get(route, params=values).raise_for_status().json()

    def standing(self):
        """The verdict and the reviewer of each decided fact."""
        return {fact_of(row): (row["decision"], row["reviewer"]) for row in self.get("decisions")}

    def forget_decisions(self):
        with self.reviews.transaction() as database:
            database.execute("DELETE FROM decisions")
            database.execute("DELETE FROM pairs")


def fact_of(row):
    return row["head"], row["relation"], row["tail"]


def ids_of(fact):
    return dict(zip(("head", "relation", "tail"), fact, strict=True))


def facts_shown(page):
    keys = page.locator(".fact").evaluate_all("rows => rows.map(row => row.dataset.key)")
    return [tuple(json.loads(key)) for key in keys]


def decisions_shown(page, count=3):
    return page.locator(".row").evaluate_all("rows => rows.map(row => row.dataset.decision)")[:count]


def settled(page):
    """Wait until the view is whole, and its list in the server's order."""
    expect(page.locator("h1, .failed").first).to_be_visible()
    expect(page.locator("[aria-busy]")).to_have_count(0)
    for button in page.get_by_role("button", name="Sort again").all():
        button.click()
    return page


def says(page, text):
    expect(page.get_by_role("status")).to_contain_text(text)
