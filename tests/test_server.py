"""A real server, on loopback."""

import asyncio
import os
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from types import SimpleNamespace

import httpx
import pytest
from spreadsheets import ANSWER, MONDAY, MONDAY_IN_ENGLISH, QUESTION, SPANISH, rows_of, write_csv
from support import FNMT, fnmt, free_port, lines_of, refusal, wait_for

from factored_nmt.interop.lindat import Service
from factored_nmt.model.folder import Model
from factored_nmt.server import batching
from factored_nmt.text.factors import Factors

TOKEN = "a-token-of-enough-length"
EN_DE = {"src": "en", "tgt": "de", "domain": "survey"}
NO_TOKEN = {name: value for name, value in os.environ.items() if name != "FNMT_TOKEN"}


@contextmanager
def serving(model, log, **environment):
    command = [*FNMT, "serve", "-m", f"sample={model}", "--port", "0"]
    with (
        log.open("w") as file,
        subprocess.Popen(command, stdout=file, stderr=file, env=NO_TOKEN | environment) as process,
    ):
        try:
            wait_for(lambda: "http://127.0.0.1:" in log.read_text() or process.poll() is not None)
            with httpx.Client(base_url=log.read_text().split()[-1], timeout=60, trust_env=False) as client:
                client.log = log
                yield client
        finally:
            process.terminate()


@pytest.fixture(scope="module")
def client(model, tmp_path_factory):
    with serving(model, tmp_path_factory.mktemp("server") / "log") as client:
        yield client


@pytest.fixture(scope="module")
def guarded(model, tmp_path_factory):
    with serving(model, tmp_path_factory.mktemp("server") / "log", FNMT_TOKEN=TOKEN) as client:
        yield client


def test_listings(client):
    (model,) = client.get("/api/v2/models/").json()["_embedded"]["item"]
    assert (model["model"], model["supports"]) == ("sample", {"en": ["de", "fr", "cs"], "de": ["en"]})
    assert client.get(model["_links"]["self"]["href"]).json() == model
    languages = {each["name"]: each for each in client.get("/api/v2/languages/").json()["_embedded"]["item"]}
    assert [link["title"] for link in languages["de"]["_links"]["targets"]] == ["English"]
    assert client.get("/health").json() == {"status": "ok"}
    operation = client.get("/openapi.json").json()["paths"]["/api/v2/models/{name}"]["post"]
    assert {each["name"] for each in operation["parameters"]} == {"name", "src", "tgt", "domain"}
    assert client.get("/docs").status_code == 200


@pytest.mark.parametrize("path", ["languages/", "languages", "models/sample", "models/en-de"])
def test_sentences_as_json_or_text_from_a_field_or_a_file(client, path):
    text, url = f"{ANSWER} {MONDAY_IN_ENGLISH}\r\n\r\n{ANSWER}", f"/api/v2/{path}"
    assert client.post(url, params=EN_DE, data={"input_text": text}).json() == [
        QUESTION,
        f"{MONDAY}\n\n",
        f"{QUESTION}\n",
    ]
    file = {"input_text": ("a.txt", text.encode("utf-8-sig"), "text/plain")}
    reply = client.post(url, params=EN_DE, files=file, headers={"Accept": "text/plain"})
    assert (reply.text, reply.headers["content-type"]) == (
        f"{QUESTION} {MONDAY}\n\n{QUESTION}\n",
        "text/plain; charset=utf-8",
    )


def test_the_domain_changes_the_wording(client):
    form = {"input_text": "Do you have time on Monday?", "src": "en", "tgt": "German"}
    replies = [
        client.post("/api/v2/languages/", params={"domain": d}, data=form).json() for d in ("survey", "everyday")
    ]
    assert replies == [["Haben Sie am Montag Zeit?\n"], ["Hast du am Montag Zeit?\n"]]


@pytest.mark.parametrize(
    ("status", "path", "request_"),
    [
        (400, "languages/", {}),
        (400, "languages/", {"data": {"input_text": " "}}),
        (400, "languages/", {"content": b"broken", "headers": {"Content-Type": "multipart/form-data"}}),
        (404, "models/other", {"data": {"input_text": "secret"}}),
        (404, "languages/?src=fr&tgt=de&input_text=secret", {"data": {"input_text": "secret"}}),
        (404, "languages/?domain=law", {"data": {"input_text": "secret"}}),
        (413, "languages/", {"data": {"input_text": "secret " * 20_000}}),
        (413, "languages/", {"data": {"input_text": "secret " * 160_000}}),
        (
            413,
            "languages/",
            {
                "content": [b"input_text=", b"a" * 1_100_000],
                "headers": {"Content-Type": "application/x-www-form-urlencoded"},
            },
        ),
        (415, "languages/", {"json": {"input_text": "secret"}}),
        (415, "languages/", {"files": {"input_text": ("a.pdf", b"secret", "application/pdf")}}),
        (415, "languages/", {"files": {"input_text": ("a.txt", b"secret \xe4", "text/plain")}}),
        (403, "languages/", {"data": {"input_text": "secret"}, "headers": {"Host": "elsewhere.test"}}),
        (403, "languages/", {"data": {"input_text": "secret"}, "headers": {"Origin": "https://elsewhere.test"}}),
    ],
)
def test_errors_have_a_message_and_no_text_is_logged(client, status, path, request_):
    reply = client.post(f"/api/v2/{path}", **request_)
    assert (reply.status_code, list(reply.json())) == (status, ["message"])
    assert len(lines_of(client.log)) == 1


def test_many_clients_each_get_their_own_answer(client, translator, sample):
    asked = [(line, ("de", "fr", "cs")[n % 3]) for n, line in enumerate(lines_of(sample / "everyday/test.en")[:96])]

    def ask(line, target):
        return client.post(
            f"/api/v2/languages/?src=en&tgt={target}", data={"input_text": line}, headers={"Accept": "text/plain"}
        ).text

    with ThreadPoolExecutor(32) as pool:
        assert list(pool.map(ask, *zip(*asked, strict=True))) == [
            f"{translator.translate(*each, 'en')}\n" for each in asked
        ]


def test_requests_are_batched_a_bad_one_fails_alone_and_overload_is_refused(monkeypatch):
    monkeypatch.setattr(batching, "MAX_WAITING_REQUESTS", 3)
    batches, go_on = [], threading.Event()

    def results_by_route(texts, _):
        batches.append(texts)
        go_on.wait()
        return [SimpleNamespace(text=str(int(text) * 2)) for text in texts]

    async def scenario():
        batcher, translator = batching.Batcher(), SimpleNamespace(results_by_route=results_by_route)
        tasks = [asyncio.create_task(batcher.translate(translator, None, "1"))]
        await asyncio.to_thread(wait_for, lambda: batches)
        tasks += [asyncio.create_task(batcher.translate(translator, None, text)) for text in "2x34"]
        await asyncio.wait([tasks[-1]])
        go_on.set()
        return await asyncio.gather(*tasks, return_exceptions=True)

    found = [each if isinstance(each, str) else type(each) for each in asyncio.run(scenario())]
    assert found == ["2", "4", ValueError, "6", batching.Overloaded]
    assert batches[:2] == [["1"], ["2", "x", "3"]]


def test_a_token_is_needed_beyond_loopback(model, guarded):
    assert "set FNMT_TOKEN" in refusal("serve", "-m", model, "--host", "0.0.0.0", env=NO_TOKEN)
    headers = [{}, {"Authorization": "Bearer wrong"}, {"Authorization": f"Bearer {TOKEN}", "Host": "mt.test"}]
    assert [guarded.get("/api/v2/models/", headers=each).status_code for each in headers] == [401, 401, 200]
    assert guarded.get("/health").status_code == 200


def test_a_sheet_through_the_service_alone(guarded, tmp_path):
    rows = [["lang", "answer"], ["de", f"{MONDAY}\n\n{QUESTION}"], ["es", SPANISH], ["de", QUESTION]]
    command = (
        "sheet",
        write_csv(tmp_path / "a.csv", rows),
        "--column",
        "answer",
        "--language-column",
        "lang",
        "--to",
        "en",
    )
    command += "--domain", "survey", "--service"
    assert "needs a valid token" in fnmt(*command, guarded.base_url, status=1, env=NO_TOKEN).stderr
    assert "failed" in fnmt(*command, f"http://127.0.0.1:{free_port()}", status=1).stderr
    assert not (tmp_path / "a_TRANSLATED.csv").exists()
    fnmt(*command, guarded.base_url, env=NO_TOKEN | {"FNMT_SERVICE_TOKEN": TOKEN})
    assert [row[2:] for row in rows_of(tmp_path / "a_TRANSLATED.csv")[1:]] == [
        [f"{MONDAY_IN_ENGLISH}\n\n{ANSWER}", "translated from de by the service"],
        ["", "not translated: unsupported language es"],
        [ANSWER, "translated from de by the service"],
    ]


def test_with_a_model_only_its_missing_languages_are_sent(client, model, tmp_path):
    whole = Model.load(model)
    routes = [route._replace(source="fr") if route.source == "de" else route for route in whole.codec.factors.routes]
    codec = replace(whole.codec, factors=Factors(routes=routes, streams=whole.codec.factors.streams))
    replace(whole, codec=codec).save(tmp_path / "french")
    path = write_csv(tmp_path / "a.csv", [["lang", "answer"], ["de", MONDAY], ["fr", "Oui"]])
    command = "sheet", path, "-m", tmp_path / "french", "--column", "answer", "--language-column", "lang", "--to", "en"
    for options, german in (
        ((), "not translated: unsupported language de"),
        (("--service", client.base_url), "translated from de by the service"),
    ):
        fnmt(*command, *options)
        assert [row[3].partition(",")[0] for row in rows_of(tmp_path / "a_TRANSLATED.csv")[1:]] == [
            german,
            "translated from fr",
        ]


def test_a_service_that_joins_lines_cannot_shift_answers(monkeypatch):
    service = Service("http://127.0.0.1:1/api/v2/")
    monkeypatch.setattr(
        service, "_request", lambda *_, data, params: [data["input_text"].upper().replace("\n", " ", 1) + "\n"]
    )
    assert service.translate(["a", "b\nc", "d"], "de", "en", None) == ["A", "B\nC", "D"]


@pytest.mark.slow
def test_the_page_in_a_browser(guarded, browser_page):
    page = browser_page
    page.goto(str(guarded.base_url))
    page.get_by_label("Token").fill(TOKEN)
    page.get_by_label("Text", exact=True).fill(f"{ANSWER}\n<img src=x onerror=alert(1)>")
    page.locator("#direction").select_option(label="English → German")
    page.locator("#domain").select_option("survey")
    page.get_by_role("button").click()
    page.locator("#translation", has_text="Polizei").wait_for()
    assert page.locator("#translation").text_content() == f"{QUESTION}\n<img src=x onerror=alert(1)>\n"
    assert page.locator("img").count() == 0
    page.locator("#text").fill("")
    page.get_by_role("button").click()
    page.get_by_role("alert").get_by_text("no text").wait_for()
