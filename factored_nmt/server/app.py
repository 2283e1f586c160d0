"""LINDAT's API over our models. No text is logged."""

import logging
from collections.abc import Mapping
from importlib.metadata import version
from importlib.resources import files
from typing import Any

from fastapi import FastAPI, Request
from fastapi.responses import HTMLResponse, JSONResponse, PlainTextResponse, Response
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp

from factored_nmt.errors import UserError
from factored_nmt.interop.lindat import as_plain_text
from factored_nmt.server.batching import Batcher, Overloaded
from factored_nmt.server.catalogue import LANGUAGES, MODELS, Catalogue
from factored_nmt.server.gate import MAX_BODY_BYTES, MAX_TEXT_CHARACTERS, Gate
from factored_nmt.text.sentences import split_sentences
from factored_nmt.text.tokenizer import Abbreviations
from factored_nmt.translator import Translator

log = logging.getLogger(__name__)
_WORKERS = 2
_FORMS = ("application/x-www-form-urlencoded", "multipart/form-data")
_PAGE_POLICY = (
    "default-src 'none'; script-src 'self'; connect-src 'self'; style-src 'unsafe-inline'; frame-ancestors 'none'"
)
_ERRORS = {400: "No text", 401: "The token is missing or wrong", 404: "No such model, direction or domain"}
_ERRORS |= {413: f"Over {MAX_TEXT_CHARACTERS:,} characters", 415: "Not a form, or not UTF-8 text", 503: "Overloaded"}
_QUERY = {"src": "Source language", "tgt": "Target language", "domain": "Default: the model's first"}
_FORM = {"type": "object", "required": ["input_text"], "properties": {"input_text": {"type": "string"}}}
# The field is text or a file, which FastAPI's own parameters cannot express.
_TRANSLATION_API = {
    "parameters": [
        {"name": n, "in": "query", "description": d, "schema": {"type": "string"}} for n, d in _QUERY.items()
    ],
    "requestBody": {"required": True, "content": {form: {"schema": _FORM} for form in _FORMS}},
    "responses": {
        "200": {
            "description": "The sentences; the last of each line ends in a line feed. With Accept: text/plain, joined.",
            "content": {
                "application/json": {"schema": {"type": "array", "items": {"type": "string"}}},
                "text/plain": {"schema": {"type": "string"}},
            },
        },
        **{str(status): {"description": f"{meaning}. The JSON has a message."} for status, meaning in _ERRORS.items()},
    },
}


def create_app(translators: Mapping[str, Translator], token: str | None) -> ASGIApp:
    app = FastAPI(title="fnmt", version=version("factored_nmt"), redoc_url=None, redirect_slashes=False)
    catalogue, batcher, static = Catalogue(translators), Batcher(_WORKERS), files("factored_nmt.server") / "static"

    async def translate(request: Request, model: str | None) -> Response:
        if batcher.is_full:
            raise Overloaded
        text, asked = await _read_form(request)
        try:
            translator, route = catalogue.choose(model, *map(asked.get, _QUERY))
        except UserError as error:
            raise HTTPException(404, str(error)) from None
        try:
            translation = await batcher.translate(translator, route, text)
        except UserError as error:
            raise HTTPException(400, str(error)) from None
        except Overloaded:
            raise
        except Exception as error:  # its message might quote the text
            log.warning("a translation failed with %s", type(error).__name__)
            raise HTTPException(500, "the translation failed") from None
        sentences = _sentences(translation, translator.codec.tokenizers[route.target].abbreviations)
        accept = request.headers.get("accept", "")
        plain = "text/plain" in accept and not 0 <= accept.find("application/json") < accept.find("text/plain")
        return PlainTextResponse(as_plain_text(sentences)) if plain else JSONResponse(sentences)

    @app.post(LANGUAGES, openapi_extra=_TRANSLATION_API)
    @app.post(LANGUAGES.rstrip("/"), include_in_schema=False)
    async def translate_with_any_model(request: Request) -> Response:
        return await translate(request, None)

    @app.post(MODELS + "{name}", openapi_extra=_TRANSLATION_API)
    async def translate_with_one_model(name: str, request: Request) -> Response:
        return await translate(request, name)

    @app.get(MODELS)
    @app.get(MODELS.rstrip("/"), include_in_schema=False)
    async def list_models() -> dict[str, Any]:
        return catalogue.listing(MODELS)

    @app.get(LANGUAGES)
    @app.get(LANGUAGES.rstrip("/"), include_in_schema=False)
    async def list_languages() -> dict[str, Any]:
        return catalogue.listing(LANGUAGES)

    @app.get(MODELS + "{name}")
    async def describe_a_model(name: str) -> dict[str, Any]:
        return _item(catalogue.models, name)

    @app.get(LANGUAGES + "{name}")
    async def describe_a_language(name: str) -> dict[str, Any]:
        return _item(catalogue.languages, name)

    @app.get("/health")
    async def health() -> dict[str, str]:
        return {"status": "busy" if batcher.is_full else "ok"}

    @app.get("/", include_in_schema=False)
    async def page() -> Response:
        return HTMLResponse((static / "index.html").read_bytes(), headers={"Content-Security-Policy": _PAGE_POLICY})

    @app.get("/page.js", include_in_schema=False)
    async def script() -> Response:
        return Response((static / "page.js").read_bytes(), media_type="text/javascript")

    @app.exception_handler(HTTPException)
    async def explain(_: Request, error: HTTPException) -> Response:
        return JSONResponse({"message": error.detail}, error.status_code, error.headers)

    @app.exception_handler(Overloaded)
    async def turn_away(*_: object) -> Response:
        return JSONResponse({"message": "the server is overloaded; try again soon"}, 503, {"Retry-After": "5"})

    return Gate(app, token)


def _item(items: Mapping[str, dict[str, Any]], name: str) -> dict[str, Any]:
    if name not in items:
        raise HTTPException(404, f"there is no '{name}'; there are {', '.join(items)}")
    return items[name]


async def _read_form(request: Request) -> tuple[str, dict[str, str]]:
    """The text, and the other values of the query or else of the form."""
    if (kind := request.headers.get("content-type", "")) and not kind.lower().startswith(_FORMS):
        raise HTTPException(415, f"send input_text in a form: {' or '.join(_FORMS)}")
    async with request.form(max_files=1, max_fields=20, max_part_size=MAX_BODY_BYTES) as form:
        text, asked = (
            form.get("input_text", ""),
            {name: value for name, value in form.items() if isinstance(value, str)},
        )
        if not isinstance(text, str):
            # Clients send no type, or this one, for a file whose name tells them nothing.
            if (text.content_type or "text/plain").partition(";")[0] not in ("text/plain", "application/octet-stream"):
                raise HTTPException(415, "only text/plain files can be translated")
            try:
                text = (await text.read()).decode("utf-8-sig")
            except UnicodeDecodeError:
                raise HTTPException(415, "the file is not UTF-8 text") from None
    if not text.strip():
        raise HTTPException(400, "there is no text in the field or file input_text")
    if len(text) > MAX_TEXT_CHARACTERS:
        raise HTTPException(413, f"the text is longer than {MAX_TEXT_CHARACTERS:,} characters")
    return text.replace("\r\n", "\n"), asked | dict(request.query_params)


def _sentences(text: str, abbreviations: Abbreviations) -> list[str]:
    sentences: list[str] = []
    for line in text.split("\n"):
        if line.strip() or not sentences:
            sentences += [sentence.strip(" ") for sentence in split_sentences(line, abbreviations)]
        sentences[-1] += "\n"
    return sentences
