"""Who may ask, and how much. A page of another site can make a browser call a server on loopback."""

import hmac
import ipaddress
import re
import socket
from collections.abc import Collection
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from kgpath.support.arguments import argument
from kgpath.support.errors import InputError, quoted

MOST_BYTES = 1 << 20
"""In the body of a request."""

_DEFAULT_PORTS = {"http": 80, "https": 443}
_HOST = re.compile(r"[a-z0-9._:-]+")

_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src blob: data:; frame-ancestors 'none'; base-uri 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


def is_loopback(host: str) -> bool:
    address = _address(host)
    return address.is_loopback if address else host.lower() == "localhost"


def proxy_addresses(names: Collection[str]) -> set[tuple[str, int | None]]:
    """The host and any port of each name, which may be typed as a browser shows it."""
    addresses = set()
    for name in names:
        address = _host_and_port(f"[{name}]" if ":" in name and _address(name) else name)
        if address is None or not _HOST.fullmatch(address[0]):
            raise InputError(
                f"{quoted([name])} is no host's name. Give each in ASCII, with an {argument('allow_host')} of its own, "
                "such as kg.example or kg.example:8443."
            )
        addresses.add(address)
    return addresses


def _host_and_port(text: str) -> tuple[str, int | None] | None:
    """Of an address with or without its scheme, or None if it is none."""
    try:
        parts = urlsplit(text if "://" in text else f"//{text}")
        port = parts.port or _DEFAULT_PORTS.get(parts.scheme)
    except ValueError:
        return None
    return (parts.hostname, port) if parts.hostname else None


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


class Guard:
    """Middleware for a server that listens on `host`, and is also reached under other `names`."""

    def __init__(self, app: ASGIApp, host: str, names: Collection[str], token: str | None) -> None:
        self.app = app
        self.token = token
        self.is_open = not is_loopback(host)
        self.proxies = proxy_addresses(names)
        self.names = {host.lower(), *(name for name, _ in self.proxies)}
        if self.is_open:
            self.names.add(socket.gethostname().lower())

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)

        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        if refusal := self._refusal(scope["path"], Headers(scope=scope)):
            status, message = refusal
            return await JSONResponse({"error": message}, status)(scope, receive, with_headers)
        return await self.app(scope, receive, with_headers)

    def _refusal(self, path: str, headers: Headers) -> tuple[int, str] | None:
        """The status and the message, if the request is refused."""
        host = headers.get("host", "")
        if not self._goes_by(host):
            return 400, f"This server does not go by {host[:80]!r}. If it should, start it with --allow-host."
        if not path.startswith("/api/"):
            return None  # the page and the health check hold nothing of the graph
        if headers.get("sec-fetch-site", "none") not in ("none", "same-origin") or not self._is_own_origin(headers):
            return 403, (
                "Requests from other sites are refused. Call the API from a program, or from its own page. "
                "If that is behind a proxy, give --allow-host the name in the browser's address."
            )
        given = headers.get("authorization", "").removeprefix("Bearer ")
        if self.token and not hmac.compare_digest(given.encode("latin-1"), self.token.encode()):
            return 401, "This server needs its token. Send it in the header `Authorization: Bearer TOKEN`."
        if "transfer-encoding" in headers:
            return 411, "A body must state its size. Send it with the header `Content-Length`."
        if int(headers.get("content-length", 0)) > MOST_BYTES:
            return 413, f"A body may have at most {MOST_BYTES:,} bytes. Send it in parts."
        return None

    def _is_own_origin(self, headers: Headers) -> bool:
        """Whether any page that made the request is this server's. A proxy may put its own target in `Host`."""
        origin = headers.get("origin")
        if not origin or origin.partition("://")[2] == headers["host"]:
            return True
        address = _host_and_port(origin) if "://" in origin else None
        if address is None or address in self.proxies:
            return address is not None
        name, port = address
        # Another port of the proxy's name may be another site. But a browser lets no page send JSON to another port
        # unless the server there agrees first, and this one never does.
        is_json = headers.get("content-type", "").partition(";")[0].strip().lower() == "application/json"
        return (name, None) in self.proxies and (is_json or port == _DEFAULT_PORTS.get(origin.partition("://")[0]))

    def _goes_by(self, header: str) -> bool:
        """A name can be pointed at this machine by whoever owns it. An address cannot."""
        host, _ = _host_and_port(f"http://{header}") or ("", None)
        return is_loopback(host) or host in self.names or (self.is_open and _address(host) is not None)
