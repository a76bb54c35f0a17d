import re
import subprocess
import sys
from contextlib import contextmanager

import pytest
from browsing import CHROMIUM, QUIET, TOKEN, Site
from curated import SMALL, firms
from playwright.sync_api import sync_playwright

import kgpath

ODD = {
    "person 6": '<img src=x onerror="alert(1)"> O\'Neil',
    "firm 3": "a/b?c=d&e#f %20 \\",
    "livesIn": "<b>lives</b> in",
}


@pytest.fixture(scope="session")
def served_run(tmp_path_factory):
    facts, folder = firms(200)[0].replace(ODD), tmp_path_factory.mktemp("served")
    return kgpath.train(facts, without="embedding", settings=SMALL | {"flow.max_queries": 2000}, out=folder / "run")


@pytest.fixture(scope="session")
def odd():
    return ODD


@pytest.fixture(scope="session")
def serving(served_run):
    """A context that gives the process and the address of a server on a free port of loopback."""

    @contextmanager
    def serving(*options):
        command = [sys.executable, "-m", "kgpath", "serve", served_run.path, "--port=0", *options]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
            try:
                serving = next(line for line in process.stderr if line.startswith("Serving"))
                yield process, re.search(r"http://127\S+(?=/ )", serving)[0]
            finally:
                process.kill()

    return serving


@pytest.fixture(scope="session")
def shared_site(served_run, tmp_path_factory):
    with Site(served_run, tmp_path_factory.mktemp("page") / "reviews.db") as site:
        yield site


@pytest.fixture
def site(shared_site):
    """It has no decisions, but keeps the lists that earlier tests asked for."""
    shared_site.forget_decisions()
    return shared_site


@pytest.fixture(scope="module")
def browser():
    """Not of the session, since Playwright keeps an event loop running in this thread."""
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)


@pytest.fixture
def visit(browser, monkeypatch):
    """A function that opens a view in a new tab. No tab may have an error, run a name, or call another server."""
    monkeypatch.setattr("kgpath.answering.duplicates.is_installed", lambda: False)  # a text model is slow to import
    context = browser.new_context()
    context.set_default_timeout(120_000)
    faults = []

    def visit(site, view, reviewer="", token=TOKEN, routes=()):
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: dialog.accept() if dialog.type == "beforeunload" else faults.append(dialog))
        page.on("request", lambda request: site.url in request.url or faults.append(request.url))
        for pattern, handler in routes:
            page.route(pattern, handler)
        if token:
            page.add_init_script(f"sessionStorage.setItem('token', '{token}')")
        page.goto(f"{site.url}#/{view}")
        if reviewer:
            page.get_by_label("Your name").fill(reviewer)
            page.keyboard.press("Enter")
        return page

    yield visit
    context.close()
    assert faults == []
