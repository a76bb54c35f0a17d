"""Who may ask, and how much. A page of another site can make a browser call a server on loopback."""

import hmac
import ipaddress
import socket
from collections.abc import Collection
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MOST_BYTES = 1 << 20
"""In the body of a request."""

_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src blob: data:; frame-ancestors 'none'; base-uri 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


def is_loopback(host: str) -> bool:
    address = _address(host)
    return address.is_loopback if address else host.lower() == "localhost"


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
        self.names = {name.lower() for name in (host, *names)}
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
        origin = headers.get("origin")
        site = headers.get("sec-fetch-site", "none")
        if (origin and origin.partition("://")[2] != host) or site not in ("none", "same-origin"):
            return 403, "Requests from other sites are refused. Call the API from a program, or from its own page."
        given = headers.get("authorization", "").removeprefix("Bearer ")
        if self.token and not hmac.compare_digest(given.encode("latin-1"), self.token.encode()):
            return 401, "This server needs its token. Send it in the header `Authorization: Bearer TOKEN`."
        if "transfer-encoding" in headers:
            return 411, "A body must state its size. Send it with the header `Content-Length`."
        if int(headers.get("content-length", 0)) > MOST_BYTES:
            return 413, f"A body may have at most {MOST_BYTES:,} bytes. Send it in parts."
        return None

    def _goes_by(self, header: str) -> bool:
        """A name can be pointed at this machine by whoever owns it. An address cannot."""
        try:
            host = urlsplit(f"//{header}").hostname or ""
        except ValueError:
            return False
        return is_loopback(host) or host in self.names or (self.is_open and _address(host) is not None)
