"""The server as a process and a socket: how it starts, whom it is reached through, and how it stops."""

import asyncio
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

import httpx
import psutil
import pytest
from jupyter_client.manager import run_kernel

import kgpath
from kgpath.server.work import Answer

NGINX = shutil.which("nginx")
FACT = {"head": "person 8", "relation": "worksFor", "tail": "firm 4"}

# Only its user and the places of its files are set. The proxy has nginx's defaults.
NGINX_SETTINGS = """
user {user}; daemon off; master_process off; pid {folder}/pid; error_log stderr;
events {{}}
http {{
    access_log off;
    client_body_temp_path {folder}/body; proxy_temp_path {folder}/proxy; fastcgi_temp_path {folder}/fastcgi;
    uwsgi_temp_path {folder}/uwsgi; scgi_temp_path {folder}/scgi;
    server {{
        listen 127.0.0.1:{port};
        location / {{ proxy_pass {target}; }}
        location /graphs/staff/ {{ proxy_pass {target}/; }}
    }}
}}
"""

ENDLESS_LIST = """
import sys, threading
from kgpath.api.run import Run
from kgpath.cli import main
from kgpath.parallel.threads import limited_to, side_by_side

def endless():
    print("begun", flush=True)
    threading.Event().wait()

def complete(run, **arguments):
    with limited_to(2):
        side_by_side(endless, threading.Event().wait)

Run.complete = complete
main(sys.argv[1:])
"""


def web(address):
    return httpx.Client(base_url=address, trust_env=False, timeout=120)


@contextmanager
def in_background(run, **options):
    async def started():
        return kgpath.serve(run, port=0, **options)

    server = asyncio.run(started())
    try:
        yield server
    finally:
        server.stop()


@contextmanager
def behind_nginx(target, folder):
    """The port of an nginx on loopback that passes requests on to the target."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    user = f"{folder.owner()} {folder.group()}"
    settings = NGINX_SETTINGS.format(user=user, folder=folder, port=port, target=target.rstrip("/"))
    (folder / "nginx.conf").write_text(settings)
    with subprocess.Popen([NGINX, "-e", "stderr", "-c", folder / "nginx.conf"]) as nginx:
        try:
            while not (folder / "pid").exists():  # it is written once the port is open
                assert nginx.poll() is None
                time.sleep(0.02)
            yield port
        finally:
            nginx.terminate()


def test_a_connection_sends_each_part_of_an_answer_at_once(served_run, tmp_path):
    with in_background(served_run, reviews=tmp_path / "r.db") as server, web(server.url) as client:
        client.get("/healthz").raise_for_status()
        port = httpx.URL(server.url).port
        (accepted,) = (
            each for each in psutil.Process().net_connections("tcp") if each.raddr and each.laddr.port == port
        )
        with socket.fromfd(accepted.fd, accepted.family, accepted.type) as connection:
            assert connection.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)


@pytest.mark.skipif(not NGINX and not os.environ.get("CI"), reason="nginx is not installed")
def test_it_works_behind_nginx_and_still_refuses_other_sites(served_run, tmp_path, monkeypatch):
    with (
        in_background(served_run, reviews=tmp_path / "r.db", allow_host="kg.example") as server,
        behind_nginx(server.url, tmp_path) as port,
        web(f"http://127.0.0.1:{port}") as client,
    ):
        client.headers["Host"] = f"kg.example:{port}"
        decision = FACT | {"decision": "accepted"}
        for other in ("http://other.example", f"http://kg.example.other.example:{port}", "null"):
            assert client.post("/api/decisions", json=decision, headers={"Origin": other}).status_code == 403
        # All that a page on another port can send without asking first; and its asking.
        neighbour = {"Origin": "http://kg.example:9"}
        assert client.post("/api/update", headers=neighbour | {"Content-Type": "text/plain"}).status_code == 403
        asking = client.options("/api/decisions", headers=neighbour | {"Access-Control-Request-Method": "POST"})
        assert asking.status_code == 403
        assert client.get("/api/decisions").json() == []

        own = {"Origin": f"http://kg.example:{port}"}
        assert client.post("/graphs/staff/api/decisions", json=decision, headers=own).status_code == 200
        assert [row["tail"] for row in client.get("/api/decisions").json()] == [FACT["tail"]]
        assert "<html" in client.get("/graphs/staff/").text

        long_notices = Answer([], [f"{number}{'东' * 290}" for number in range(5)])
        monkeypatch.setattr(Answer, "of", lambda _: long_notices)
        assert json.loads(client.get("/api/summary").raise_for_status().headers["Kgpath-Notices"])


def test_ctrl_c_ends_it_in_the_middle_of_a_list(served_run, tmp_path):
    """The list never ends, nor do its threads come to a step at which they could be stopped."""
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    command = [sys.executable, "-c", ENDLESS_LIST, "serve", served_run.path, "--port=0", f"--reviews={tmp_path}/r.db"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=os.environ | {"TMPDIR": str(scratch)}, **pipes) as process:
        try:
            announced = next(line for line in process.stderr if line.startswith("Serving"))
            port = httpx.URL(announced.split(" at ")[1].split()[0]).port
            with socket.create_connection(("127.0.0.1", port), timeout=120) as waiting:
                waiting.sendall(b"GET /api/complete HTTP/1.1\r\nHost: localhost\r\n\r\n")
                assert process.stdout.readline() == "begun\n"
                assert any(scratch.iterdir())
                process.send_signal(signal.SIGINT)
                assert process.wait(120) == 0
                assert waiting.recv(100).startswith(b"HTTP/1.1 503")
            assert process.stderr.read() == ""
            assert not any(scratch.iterdir())
        finally:
            process.kill()


def test_a_notebook_serves_while_its_next_cells_run(served_run, tmp_path):
    def printed(cell):
        outputs = []
        reply = kernel.execute_interactive(
            cell, output_hook=lambda output: outputs.append(output["content"]), timeout=300
        )
        assert reply["content"]["status"] == "ok", reply["content"]
        return "".join(output["text"] for output in outputs if output.get("name") == "stdout").strip()

    serve = f"server = kgpath.serve(run, port=port, reviews={str(tmp_path / 'r.db')!r})\nprint(server.url)"
    with run_kernel() as kernel:
        printed(f"import kgpath\nrun = kgpath.open_run({str(served_run.path)!r})\nport = 0")
        with web(printed(serve)) as client:
            assert client.get("/api/explain", params=FACT).json()["tail"] == FACT["tail"]
            assert printed(f"port = {client.base_url.port}\n{serve}") == client.base_url  # the cell, run again
            assert client.get("/api/explain", params=FACT).status_code == 200
            printed("server.stop()")
            with pytest.raises(httpx.TransportError):
                client.get("/healthz")
