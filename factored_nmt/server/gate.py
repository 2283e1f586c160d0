"""Who may ask, and how much. It decides before any of a request's body is read."""

import hmac
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from factored_nmt.interop.lindat import is_loopback

MAX_TEXT_CHARACTERS = 100_000
MAX_BODY_BYTES = 1 << 20  # a form spends up to nine bytes on a character


class Gate:
    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app, self._authorization = app, token and f"Bearer {token}".encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        received = 0

        async def receive_within_limit() -> Message:
            nonlocal received
            message = await receive()
            if (received := received + len(message.get("body", b""))) > MAX_BODY_BYTES:
                raise HTTPException(413, f"the request is larger than {MAX_BODY_BYTES:,} bytes")
            return message

        if scope["type"] == "http" and (refusal := self._refusal(scope["path"], Headers(scope=scope))):
            headers = {"WWW-Authenticate": "Bearer"} if refusal[0] == 401 else None
            await JSONResponse({"message": refusal[1]}, refusal[0], headers)(scope, receive, send)
        else:
            await self._app(scope, receive_within_limit, send)

    def _refusal(self, path: str, headers: Headers) -> tuple[int, str] | None:
        if self._authorization:
            given = headers.get("authorization", "").encode("latin-1")
            if path.startswith("/api/") and not hmac.compare_digest(given, self._authorization):
                return 401, "send the header 'Authorization: Bearer TOKEN'"
        # Any web page can make a browser talk to loopback, under that page's own name.
        elif not all(map(_is_local, (f"//{headers.get('host', 'localhost')}", headers.get("origin", "//localhost")))):
            return 403, "without a token, the server answers only as localhost, and only to its own page"
        if int(headers.get("content-length", 0)) > MAX_BODY_BYTES:
            return 413, f"the request is larger than {MAX_BODY_BYTES:,} bytes"
        return None


def _is_local(url: str) -> bool:
    try:
        return is_loopback(urlsplit(url).hostname or "")
    except ValueError:
        return False
