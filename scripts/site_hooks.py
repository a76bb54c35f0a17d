"""MkDocs hooks. The pages link to files all over the repository, so the site takes those in, and the README too."""

import os
import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

ROOT = Path(__file__).parents[1].resolve()
DOCS, README = ROOT / "docs", ROOT / "README.md"
LINK = re.compile(r"(?<=\]\()(?!http|#)[^)#]+")


def place(path: Path) -> Path:
    """Where a file of the repository lies in the site."""
    if path == README:
        return Path("index.md")
    return path.relative_to(DOCS) if path.is_relative_to(DOCS) else "repository" / path.relative_to(ROOT)


def on_files(files: Files, config: MkDocsConfig) -> Files:
    waiting, seen = [README, *DOCS.rglob("*.md")], set()
    while waiting:
        if (path := waiting.pop()) in seen or not path.is_file():
            continue
        seen.add(path)
        uri = place(path).as_posix()
        if known := files.get_file_from_path(uri):
            files.remove(known)
        content = path.read_bytes()
        if path.suffix == ".md":
            waiting += [(path.parent / link).resolve() for link in LINK.findall(content.decode())]
            content = relinked(content.decode(), path).encode()
        files.append(File.generated(config, uri, content=content))
    return files


def relinked(text: str, page: Path) -> str:
    def moved(link: re.Match) -> str:
        return Path(os.path.relpath(place((page.parent / link[0]).resolve()), place(page).parent)).as_posix()

    return LINK.sub(moved, text)
