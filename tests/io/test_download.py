import hashlib
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from kgpath import InputError
from kgpath.io.download import Remote, fetch

CONTENT = b"a\tr\tb\n" * 100


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests += 1
        if self.path == "/missing":
            self.send_error(404)
            return
        self.send_response(200)
        self.send_header("Content-Length", str(len(CONTENT)))
        self.end_headers()
        self.wfile.write({"/good": CONTENT, "/cut": CONTENT[:50], "/wrong": CONTENT.upper()}[self.path])

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("KGPATH_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("KGPATH_DATA_DIR", str(tmp_path / "data"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("KGPATH_OFFLINE")
    with HTTPServer(("127.0.0.1", 0), Handler) as http:
        url = f"http://127.0.0.1:{http.server_port}/good"
        http.requests, http.remote = 0, Remote("toy/train.txt", len(CONTENT), hashlib.sha256(CONTENT).hexdigest(), url)
        threading.Thread(target=http.serve_forever, args=(0.01,), daemon=True).start()
        yield http
        http.shutdown()


def test_a_file_is_downloaded_once_into_the_cache(server, tmp_path):
    assert fetch(server.remote) == fetch(server.remote) == tmp_path / "cache/data/toy/train.txt"
    assert fetch(server.remote).read_bytes() == CONTENT
    assert server.requests == 1
    assert not (tmp_path / "data").exists()


@pytest.mark.parametrize(
    ("route", "message"), [("missing", "Could not download.*404"), ("cut", "Could not download"), ("wrong", "checksum")]
)
def test_a_bad_download_leaves_no_file(server, tmp_path, route, message):
    with pytest.raises(InputError, match=message):
        fetch(replace(server.remote, url=server.remote.url.replace("good", route)))
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == []


def test_the_data_folder_comes_first_and_is_checked(server, tmp_path):
    local = tmp_path / "data/toy/train.txt"
    local.parent.mkdir(parents=True)
    local.write_bytes(CONTENT)
    assert fetch(server.remote) == local
    local.write_bytes(b"edited")
    with pytest.raises(InputError, match="wrong checksum"):
        fetch(server.remote)
    assert (server.requests, local.read_bytes()) == (0, b"edited")


def test_offline_forbids_the_request(server, monkeypatch):
    monkeypatch.setenv("KGPATH_OFFLINE", "1")
    with pytest.raises(InputError, match="KGPATH_OFFLINE"):
        fetch(server.remote)
    assert server.requests == 0
