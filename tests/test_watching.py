"""A folder into which spreadsheets arrive."""

import gzip
import subprocess
import threading
import time

import pytest
from spreadsheets import ANSWER, MONDAY, MONDAY_IN_ENGLISH, QUESTION, rows_of, write_csv, write_xlsx
from support import FNMT, fnmt, wait_for

from factored_nmt.memory.wording import Wording
from factored_nmt.workflows.answers import Answering
from factored_nmt.workflows.sheets import Layout, translate_sheet
from factored_nmt.workflows.watching import Watcher


@pytest.fixture
def one_pass(translator, tmp_path):
    """Returns the names of the files that it worked on."""
    answering = Answering(translator, None, Wording(), "en", "de", "survey")

    def run(settle=0, settings="same"):
        done = []

        def translate(path, output):
            done.append(path.name)
            return translate_sheet(path, output, Layout(["answer"]), lambda: answering)

        Watcher(tmp_path, tmp_path, settings, settle, translate).run_pass()
        return done

    return run


def command(model, folder):
    return (
        "sheet",
        folder,
        "-m",
        model,
        "--column",
        "answer",
        "--from",
        "de",
        "--to",
        "en",
        "--domain",
        "survey",
        "--settle",
        0.1,
    )


def test_a_pass_does_what_is_new_or_changed_and_nothing_else(one_pass, tmp_path):
    path = write_xlsx(tmp_path / "b.xlsx", [["answer"], [QUESTION]])
    write_csv(tmp_path / "a.csv", [["other"], ["x"]])
    for name in ("~$b.xlsx", ".~lock.b.xlsx#", "c.xlsx.part", "notes.txt"):
        (tmp_path / name).write_text("not a sheet")
    assert one_pass() == ["a.csv", "b.xlsx"]
    assert "no header with 'answer'" in (tmp_path / "a_TRANSLATED.csv.error.txt").read_text()
    assert rows_of(tmp_path / "b_TRANSLATED.xlsx")[1][1] == ANSWER
    path.touch()
    assert one_pass() == []
    write_xlsx(path, [["answer"], [MONDAY]])
    write_csv(tmp_path / "a.csv", [["answer"], [MONDAY]])
    assert one_pass() == ["a.csv", "b.xlsx"]
    assert rows_of(tmp_path / "b_TRANSLATED.xlsx")[1][1] == MONDAY_IN_ENGLISH
    assert not list(tmp_path.glob("*.error.txt"))
    (tmp_path / "a_TRANSLATED.csv").unlink()
    assert one_pass() == ["a.csv"]
    assert one_pass(settings="other") == ["a.csv", "b.xlsx"]
    assert not list(tmp_path.glob("*edited*"))


def test_edits_to_a_result_are_never_overwritten(one_pass, tmp_path):
    write_csv(tmp_path / "a.csv", [["answer"], [MONDAY]])
    one_pass()
    (tmp_path / "a_TRANSLATED.csv").write_text("my corrections")
    write_csv(tmp_path / "a.csv", [["answer"], [QUESTION]])
    assert one_pass() == ["a.csv"]
    assert [path.read_text() for path in tmp_path.glob("*edited*")] == ["my corrections"]
    assert one_pass() == []


def test_a_file_that_is_still_arriving_waits(one_pass, tmp_path):
    whole = write_xlsx(tmp_path / "a.xlsx", [["answer"], [MONDAY]]).read_bytes()
    (tmp_path / "a.xlsx").write_bytes(whole[:2000])
    growing = write_csv(tmp_path / "b.csv", [["answer"], [MONDAY]])
    threading.Timer(0.2, lambda: write_csv(growing, [["answer"], [MONDAY], [QUESTION]])).start()
    assert one_pass(settle=1.5) == []
    assert not list(tmp_path.glob("*TRANSLATED*"))
    (tmp_path / "a.xlsx").write_bytes(whole)
    assert one_pass() == ["a.xlsx", "b.csv"]


def test_overlapping_passes_do_each_file_once(model, tmp_path):
    for number in range(20):
        write_xlsx(tmp_path / f"{number}.xlsx", [["answer"], [QUESTION]])
    passes = [
        subprocess.Popen([*FNMT, *map(str, command(model, tmp_path))], stderr=subprocess.PIPE, text=True)
        for _ in range(2)
    ]
    logs = "".join(each.communicate()[1] for each in passes)
    assert [each.returncode for each in passes] == [0, 0]
    assert logs.count("1 translated from de") == len(list(tmp_path.glob("*_TRANSLATED.xlsx"))) == 20


def test_a_bad_file_fails_one_pass_and_a_bad_model_is_not_the_files_fault(model, tmp_path):
    write_csv(tmp_path / "good.csv", [["answer"], [MONDAY]])
    assert "is not a model" in fnmt(*command(tmp_path / "nothing", tmp_path), status=1).stderr
    (tmp_path / "bad.xlsx").write_text("text")
    (tmp_path / "cut.csv.gz").write_bytes(gzip.compress(b"answer\nja\n")[:-6])
    assert "2 of the files" in fnmt(*command(model, tmp_path), status=1).stderr
    assert (tmp_path / "good_TRANSLATED.csv").exists()
    assert fnmt(*command(model, tmp_path)).stderr == ""


def test_watching_goes_on(model, tmp_path):
    with subprocess.Popen(
        [*FNMT, *map(str, command(model, tmp_path)), "--watch", "0.1", "-o", tmp_path / "done"]
    ) as process:
        try:
            for name in "ab":
                time.sleep(0.3)
                write_csv(tmp_path / f"{name}.csv", [["answer"], [MONDAY]])
                wait_for((tmp_path / f"done/{name}_TRANSLATED.csv").exists)
        finally:
            process.terminate()
    assert rows_of(tmp_path / "done/b_TRANSLATED.csv")[1][1] == MONDAY_IN_ENGLISH


def test_a_corrected_memory_renews_the_results(model, tmp_path):
    (folder := tmp_path / "in").mkdir()
    write_csv(folder / "a.csv", [["answer"], [QUESTION]])
    (tmp_path / "memory.de").write_text(QUESTION)
    (tmp_path / "memory.en").write_text("First")
    arguments = [*command(model, folder), "--memory", tmp_path / "memory.de", "--watch", 0.1]
    with subprocess.Popen([*FNMT, *map(str, arguments)]) as process:
        try:
            result = folder / "a_TRANSLATED.csv"
            wait_for(lambda: result.exists() and "First" in result.read_text())
            (tmp_path / "memory.en").write_text("Second")
            wait_for(lambda: "Second" in result.read_text())
        finally:
            process.kill()
    assert rows_of(result)[1][1] == "Second"
