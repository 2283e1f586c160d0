"""The tools around the model, at the sizes that users bring."""

import asyncio
import io
import random
import subprocess
import sys
import time
import zipfile
from collections.abc import Iterator
from itertools import cycle, islice, starmap
from pathlib import Path
from urllib.parse import urlencode
from xml.sax.saxutils import escape

import xlsxwriter
from rapidfuzz import fuzz, process
from xlsxwriter.utility import xl_col_to_name

from benchmarks.bench import FNMT, Bench, print_table
from factored_nmt.corpus.lines import read_lines, write_line_groups
from factored_nmt.hardware import usable_cores
from factored_nmt.memory.near import MIN_SIMILARITY
from factored_nmt.memory.wording import Wording
from factored_nmt.records import Direction

_CLIENTS = 32


def audit(bench: Bench) -> None:
    """The whole command on a million news lines."""
    folder = bench.fresh("audit")
    for side in ("de", "en"):
        write_line_groups(folder / side, [islice(cycle(read_lines(bench.data / f"news/train.{side}.gz")), 1_000_000)])
    cases = {"Alone": [], "With --source and --html": ["--source", "en", "--html", "page.html"]}
    rows = (
        [name, bench.run([*FNMT, "audit", "--lang", "de", "de", *own], folder / "log")] for name, own in cases.items()
    )
    print_table("Auditing a million lines", ["Options", "Seconds"], rows)


def evaluate(bench: Bench) -> None:
    """Five systems with the paired bootstrap, as whole commands, beside sacreBLEU on all cores."""
    folder, chance = bench.fresh("evaluate"), random.Random(0)
    write_line_groups(folder / "ref", [lines := list(read_lines(bench.data / "news/valid.de.gz"))])
    for name in (systems := list("abcde")):  # the reference, with a third of its words replaced
        words = " ".join(lines).split()
        spoilt = (
            " ".join(chance.choice([word, word, chance.choice(words)]) for word in line.split()) for line in lines
        )
        write_line_groups(folder / name, [spoilt])
    peer = [sys.executable, "-m", "sacrebleu", "ref", "-i", *systems, "--paired-bs", "-f", "text", "-m", "bleu", "chrf"]

    def row(name: str, own: list[str], others: list[str], jobs: set[int]) -> list[object]:
        ours = bench.run([*FNMT, "evaluate", "--ref", "ref", *systems, *own], folder / "log")
        theirs = min(bench.run([*peer, *others, "--paired-jobs", each], folder / "log") for each in jobs)
        return [name, ours, theirs, theirs / ours]

    cases = ("BLEU and chrF", ["--no-ter"], [], {1, usable_cores()}), ("With TER", [], ["ter"], {usable_cores()})
    print_table("Evaluating five systems", ["Scores", "fnmt, s", "sacreBLEU, s", "Ratio"], starmap(row, cases))


def memory_lookup(bench: Bench) -> None:
    """10,000 lines in a memory of 500,000, a third each equal to an entry, altered from one, and new."""
    folder, chance = bench.fresh("memory"), random.Random(0)
    stems = ("survey/shuffled/train", "news/train", "captions/train", "everyday/en-de", "chat/train")
    real = [
        pair
        for stem in stems
        for pair in zip(*(read_lines(bench.data / f"{stem}.{s}.gz") for s in ("en", "de")), strict=True)
    ]
    pairs = real + [tuple(map(" ".join, zip(*chance.sample(real, 2), strict=True))) for _ in range(500_000 - len(real))]
    for side, lines in zip(("en", "de"), zip(*pairs, strict=True), strict=True):
        write_line_groups(folder / f"memory.{side}", [lines])
    sources = [source for source, _ in pairs]

    def altered(line: str) -> str:
        words = line.split() or [""]
        words[chance.randrange(len(words))] = chance.choice(chance.choice(sources).split() or [""])
        return " ".join(words)

    queries = chance.sample(sources, 3333) + list(map(altered, chance.sample(sources, 3333)))
    queries += chance.sample(list(read_lines(bench.data / "subtitles/train.en.gz")), 3334)
    started, wording = time.perf_counter(), Wording(folder / "memory")
    found = [wording.nearest(query, Direction("en", "de")) for query in queries]
    seconds, folded = time.perf_counter() - started, [source.casefold() for source in sources]
    checked = [
        (own.similarity if own else 0) >= min(int(best[1]), 99)
        for query, own in list(zip(queries, found, strict=True))[3333::25]
        if (best := process.extractOne(query.casefold(), folded, scorer=fuzz.ratio, score_cutoff=MIN_SIMILARITY + 10))
    ]
    header = ["Seconds, with loading", "Matches", "Best match of 80% or more found, %", "Lines checked in full"]
    print_table(
        "Memory lookup", header, [[seconds, sum(map(bool, found)), 100 * sum(checked) / len(checked), len(checked)]]
    )


def sheet(bench: Bench) -> None:
    """79,000 respondents in 50 columns, 13,000 of them with an answer in German; then ten times as many."""
    folder, lines = bench.fresh("sheet"), list(dict.fromkeys(read_lines(bench.data / "everyday/en-de.de.gz")))

    def rows() -> Iterator[list[object]]:
        for size in (79_000, 790_000):
            _write_wave(folder / "wave.xlsx", size, lines)
            command = [*FNMT, "sheet", "wave.xlsx", "-m", bench.options.model[0].resolve(), "--column", "answer"]
            yield [
                f"{size:,}",
                *bench.run_measured([*command, "--language-column", "language", "--to", "en"], folder / "log"),
            ]

    print_table("fnmt sheet", ["Rows", "Seconds", "Peak MB"], rows())


def _write_wave(path: Path, size: int, lines: list[str]) -> None:
    """The rows are written as XML, since a library would take minutes."""
    with xlsxwriter.Workbook(empty := io.BytesIO()) as book:
        book.add_worksheet().write_row(0, 0, ["language", "answer", *(f"v{number}" for number in range(48))])
    chance, text = random.Random(0), '<c r="{}{}" t="inlineStr"><is><t>{}</t></is></c>'
    codes = [
        "".join(f'<c r="{xl_col_to_name(n)}#"><v>{chance.randrange(11)}</v></c>' for n in range(2, 50))
        for _ in range(999)
    ]
    with zipfile.ZipFile(empty) as old, zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as new:
        for name in old.namelist():
            head, end, tail = old.read(name).partition(b"</sheetData>")
            with new.open(name, "w") as file:
                file.write(head.replace(b"A1:AX1", b"A1:AX%d" % (size + 1)))
                for row in range(2, size + 2) if end else ():
                    cells = text.format("A", row, "de_DE")
                    if row % 79 < 13:
                        cells += text.format("B", row, escape(" ".join(chance.sample(lines, chance.choice((1, 1, 2))))))
                    file.write(f'<row r="{row}">{cells}{chance.choice(codes).replace("#", str(row))}</row>'.encode())
                file.write(end + tail)


def server(bench: Bench) -> None:
    """Sentences a second for 32 clients, which share the server's cores, beside the command line's."""
    folder, model = bench.fresh("server"), bench.options.model[0].resolve()
    lines = list(islice(read_lines(bench.data / "captions/mono.en.gz"), 8000))
    command = [*FNMT, "translate", "-m", model, "--from", "en", "--to", "de", "-i", "input", "-o", "output"]
    times = []
    for own in (lines[:1], lines):
        write_line_groups(folder / "input", [own])
        times.append(bench.run(command, folder / "log"))
    speed, wanted = len(lines) / (times[1] - times[0]), list(read_lines(folder / "output"))
    with subprocess.Popen([*FNMT, "serve", "-m", model, "--port", "0"], stderr=subprocess.PIPE, text=True) as process_:
        try:
            port = int(process_.stderr.readline().rpartition(":")[2])
            rows = []
            for size in (1, 5):
                texts = ["\n".join(lines[first : first + size]) for first in range(0, len(lines), size)]
                started, replies = time.perf_counter(), asyncio.run(_ask_all(port, texts))
                served = len(lines) / (time.perf_counter() - started)
                answers = "".join(replies).split("\n")[:-1]
                rows.append(
                    [
                        size,
                        served,
                        speed,
                        100 * served / speed,
                        sum(a != b for a, b in zip(answers, wanted, strict=True)),
                    ]
                )
        finally:
            process_.terminate()
    header = [
        "Lines a request",
        "Server, sentences/s",
        "Command, without its start",
        "%",
        "Other answers than the command's",
    ]
    print_table(f"{_CLIENTS} clients", header, rows)


async def _ask_all(port: int, texts: list[str]) -> list[str]:
    """Bare HTTP, since a client library would take a large share of the two cores."""
    replies, waiting = [""] * len(texts), iter(enumerate(texts))
    head = "POST /api/v2/languages/?src=en&tgt=de HTTP/1.1\r\nHost: localhost\r\nAccept: text/plain\r\n"
    head += "Content-Type: application/x-www-form-urlencoded\r\nContent-Length: "

    async def client() -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        for number, text in waiting:
            body = urlencode({"input_text": text})
            writer.write(f"{head}{len(body)}\r\n\r\n{body}".encode())
            headers = await reader.readuntil(b"\r\n\r\n")
            if not headers.startswith(b"HTTP/1.1 200"):
                raise SystemExit(f"the server answered {headers!r}")
            replies[number] = (await reader.readexactly(int(headers.split(b"content-length: ")[1].split()[0]))).decode()
        writer.close()

    await asyncio.gather(*(client() for _ in range(_CLIENTS)))
    return replies
