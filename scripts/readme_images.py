"""Draw the manual's pictures again: python scripts/readme_images.py [NAME ...]

`attention` trains an agent, which takes a while, and `review` needs Chromium.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

import kgpath
from kgpath import viz

ROOT = Path(__file__).parents[1]
STAFF = ROOT / "examples" / "staff.csv"
IMAGES = ROOT / "docs" / "images"
NAMES = ("attention", "explanation", "flow", "review")
RELATION = "worksFor"
ENTITY = "Ada Quarry"
DPI = 150


def draw(name: str, run: kgpath.Run, path: Path) -> None:
    if name == "review":
        photograph_review(run, path)
        return
    if name == "attention":
        figure = viz.plot_attention(kgpath.train(STAFF, RELATION), ENTITY, top=7)
    elif name == "explanation":
        employer = run.predict(ENTITY, relation=RELATION, top=1)["tail"][0]
        figure = viz.plot_explanation(run.explain(ENTITY, employer, relation=RELATION))
    else:
        figure = viz.plot_flow(run, ENTITY, relation=RELATION)
    figure.savefig(path, dpi=DPI)


@contextmanager
def serving(run: kgpath.Run) -> Iterator[str]:
    """The address of a server for the run, on a free port."""
    command = [sys.executable, "-m", "kgpath", "serve", str(run.path), "--port=0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            announcement = next(line for line in server.stderr or () if line.startswith("Serving"))
            yield next(word for word in announcement.split() if word.startswith("http://"))
        finally:
            server.terminate()


def photograph_review(run: kgpath.Run, path: Path) -> None:
    """The list of missing facts, of which the first two are accepted and the third is rejected."""
    with serving(run) as address, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1100, "height": 700})
        page.goto(f"{address}#/missing")
        page.get_by_label("Your name").fill("Ana")
        expect(page.get_by_text("Showing the first")).to_be_visible(timeout=120_000)
        rows = page.locator(".fact")
        for row, button in enumerate(["Accept", "Accept", "Reject"]):
            rows.nth(row).get_by_role("button", name=button).click()
        expect(page.get_by_role("status")).to_contain_text("Saved: rejected")
        page.screenshot(path=path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"{', '.join(NAMES)}; by default all")
    names = parser.parse_args().names or NAMES
    if unknown := set(names) - set(NAMES):
        parser.error(f"there is no picture {min(unknown)}")
    with tempfile.TemporaryDirectory() as folder:
        kgpath.complete(STAFF, save=Path(folder, "staff"))
        run = kgpath.open_run(Path(folder, "staff"))
        for name in names:
            draw(name, run, IMAGES / f"{name}.png")
            print(IMAGES / f"{name}.png")


if __name__ == "__main__":
    main()
