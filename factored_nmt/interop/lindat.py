"""The API of LINDAT, Charles University's translation service: the form of its replies, and a client."""

import ipaddress
import os
import time
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any
from urllib.parse import urlsplit

import httpx

from factored_nmt.errors import RunError, UserError

_TOKEN_VARIABLE = "FNMT_SERVICE_TOKEN"  # not the one of our own server, which a stranger's must never get
_CHARACTERS_IN_A_REQUEST, _SECONDS, _TRIES = 20_000, 300, 5


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def as_plain_text(sentences: Sequence[str]) -> str:
    """In a reply, the last sentence of each line ends in LF."""
    return " ".join(sentences).replace("\n ", "\n")


class Service:
    def __init__(self, url: str) -> None:
        if not url.startswith(("http://", "https://")):
            raise UserError(f"the service '{url}' must start with http:// or https://")
        self._root = f"{url.partition('/api/v2')[0].rstrip('/')}/api/v2"
        headers = {"Authorization": f"Bearer {token}"} if (token := os.environ.get(_TOKEN_VARIABLE)) else {}
        # No redirect is followed, so text and token go to this address alone. Nor does this machine's own need a proxy.
        remote = not is_loopback(urlsplit(url).hostname or "")
        self._client = httpx.Client(
            headers={"Accept": "application/json", **headers}, timeout=_SECONDS, trust_env=remote
        )

    def sources(self, target: str) -> list[str]:
        return [name for name, targets in self._targets.items() if target in targets]

    def translate(self, texts: Sequence[str], source: str, target: str, domain: str | None) -> list[str]:
        """Only lines with text are sent, since a reply need not keep the others."""
        split = [text.replace("\r\n", "\n").split("\n") for text in texts]
        lines = list(dict.fromkeys(line.strip() for own in split for line in own if line.strip()))
        query = {"src": source, "tgt": target} | ({"domain": domain} if domain else {})
        found = dict(zip(lines, (each for batch in _batches(lines) for each in self._lines(batch, query)), strict=True))
        return ["\n".join(found.get(line.strip(), line) for line in own) for own in split]

    @cached_property
    def _targets(self) -> dict[str, list[str]]:
        try:
            languages = self._request("GET", "languages/")["_embedded"]["item"]
            return {each["name"]: [link["name"] for link in each["_links"].get("targets", [])] for each in languages}
        except (KeyError, TypeError):
            raise RunError(f"{self._root} does not answer as LINDAT's API does") from None

    def _lines(self, lines: list[str], query: dict[str, str]) -> list[str]:
        reply = self._request("POST", "languages/", params=query, data={"input_text": "\n".join(lines)})
        if not isinstance(reply, list) or not all(isinstance(each, str) for each in reply):
            raise RunError(f"{self._root} does not answer as LINDAT's API does")
        found = as_plain_text(reply).rstrip("\n").split("\n")
        if len(lines) == 1:
            return [" ".join(found)]
        # A lost line would give every later answer to another respondent.
        return found if len(found) == len(lines) else [self._lines([line], query)[0] for line in lines]

    def _request(self, method: str, path: str, **content: Any) -> Any:
        try:
            for attempt in range(1, _TRIES + 1):
                response = self._client.request(method, f"{self._root}/{path}", **content)
                if response.status_code not in (429, 503) or attempt == _TRIES:
                    break
                time.sleep(2**attempt / 2)
            if response.status_code == 401:
                raise RunError(f"{self._root} needs a valid token; set {_TOKEN_VARIABLE}")
            if response.status_code != 200:
                raise RunError(f"{self._root} answered {response.status_code}: {response.text[:200]}")
            return response.json()
        except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
            raise RunError(f"{self._root} failed: {error}") from None


def _batches(lines: list[str]) -> Iterator[list[str]]:
    batch: list[str] = []
    size = 0
    for line in lines:
        if batch and size + len(line) > _CHARACTERS_IN_A_REQUEST:
            yield batch
            batch, size = [], 0
        batch.append(line)
        size += len(line) + 1
    if batch:
        yield batch
