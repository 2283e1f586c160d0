"""The manual's commands, links and examples, as a reader would try them."""

import gzip
import re
import shlex
import shutil
import subprocess

import pytest
import typer.main
from spreadsheets import ANSWER, QUESTION, write_xlsx
from support import (
    ROOT,
    TINY,
    WITH_FNMT,
    free_port,
    lines_of,
    run,
    sample_corpora,
    text_of,
    write_config,
    write_post_edits,
)

from factored_nmt.cli.main import app

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# Installs, clusters, GPUs and a Sockeye model with Moses' truecaser have tests of their own.
NOT_RUN = re.compile(r"pip |source |scripts/|pytest |sbatch |#!|export |fnmt import sockeye PLAIN_DIR")
BEFORE = {name: ["fnmt run CONFIG"] for name in ("auditing.md", "backtranslation.md", "evaluating.md")}
BEFORE["training.md"] = ["fnmt prepare CONFIG"]
SHORTENED = {
    "fnmt run configs/captions.yaml": " training.max_updates=5 test=[] valid=[]",
    "pipeline/train_sockeye.sh": " --max-updates 2 --use-cpu --transformer-model-size 32 --decode-and-evaluate 0",
    "fnmt qe train": " --epochs 1",
    "fnmt mwe tagger": " --iterations 1",
}


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


def commands(page):
    lines = (line for block in blocks(page, "sh") if "#SBATCH" not in block for line in re.split(r"(?<!\\)\n", block))
    return [command for line in lines if (command := re.sub(r"(^|\s+)# .*", "", line).replace("\\\n", ""))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_have_the_options_and_links_have_their_headings(page):
    for part in (part for command in commands(page) for part in command.split(" | ") if part.startswith("fnmt ")):
        words, command = shlex.split(part)[1:], typer.main.get_command(app)
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        known = {name for each in command.params for name in (*each.opts, *each.secondary_opts)}
        assert {word for word in words if word.startswith("-")} <= known, part
    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text())
    for name, anchor in links:
        target = page.parent / name if name else page
        assert target.exists()
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else [""]
        assert anchor in {re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings}


def write_texts(folder, sample):
    def side(split, language):
        return lines_of(sample / "survey" / f"{split}.{language}")

    for language in ("en", "de", "fr"):
        for name in ("test", "questions", "output", "baseline", "other", "ours", "theirs"):
            (folder / f"{name}.{language}").write_text(text_of(side("test", language)[:20]))
        (folder / f"train.{language}").write_text(text_of(side("train", language)[:1500]))
    (folder / "train.en.gz").write_bytes(gzip.compress((folder / "train.en").read_bytes()))
    (folder / "test.domain").write_text("survey\nother\n" * 10)
    for name, kind, text in (("src.en", "srcset", ANSWER), ("ref.de", "refset", QUESTION)):
        document = f'<doc sysid="ref" docid="d">\n<seg id="1">{text}</seg>\n</doc>'
        (folder / f"newstest2019-ende-{name}.sgm").write_text(f'<{kind} setid="t">\n{document}\n</{kind}>\n')
    for name, language in (("en.conllu", "en"), ("train.de.conllu", "de")):
        sentences = (re.findall(r"\w+|\S", line) for line in lines_of(folder / f"train.{language}"))
        rows = (
            [f"{n}\t{w}\t{w}\t{'NOUN' if len(w) > 4 else 'ADP'}" for n, w in enumerate(own, 1)] for own in sentences
        )
        (folder / name).write_text(text_of(map(text_of, rows)))


def write_tables(folder, sample):
    for name in ("edits", "valid", "new"):
        write_post_edits(folder / f"{name}.tsv", sample, count=60)
    rows = [(f"d{n // 5}\t{n}", *line.split("\t")) for n, line in enumerate(lines_of(folder / "edits.tsv")[1:])]
    (folder / "documents.tsv").write_text(
        text_of(["doc_id\tseg\tsrc\tref", *(f"{k}\t{s}\t{r}" for k, s, _, r in rows)])
    )
    (folder / "systems.tsv").write_text(text_of(["system\tdoc_id\tseg\tmt", *(f"a\t{k}\t{t}" for k, _, t, _ in rows)]))
    (folder / "terms.tsv").write_text("en\tde\npolice\tPolizei\n")
    (folder / "fills.tsv").write_text("en\tde\n[country]\tÖsterreich\n")
    variants = f'<tuv xml:lang="en"><seg>{ANSWER}</seg></tuv><tuv xml:lang="de"><seg>{QUESTION}</seg></tuv>'
    (folder / "round8.tmx").write_text(f'<tmx version="1.4"><body><tu>{variants}</tu></body></tmx>')
    unit = f'<body><trans-unit id="1"><source>{ANSWER}</source></trans-unit></body>'
    file = f'<file source-language="en" target-language="de">{unit}</file>'
    (folder / "questionnaire.xlf").write_text(f'<xliff version="1.2">{file}</xliff>')
    write_xlsx(folder / "questionnaire.xlsx", [["item", "text"], ["B1", ANSWER]])
    write_xlsx(folder / "wave3.xlsx", [["language", "answer"], ["de", QUESTION]])
    write_xlsx(folder / "form.xlsx", [["type", "name", "label"], ["text", "trust", ANSWER]], "survey")
    (folder / "Dropbox/surveys").mkdir(parents=True)
    shutil.copy(folder / "wave3.xlsx", folder / "Dropbox/surveys")


@pytest.fixture
def desk(model, sample, tmp_path):
    """A folder with everything that the examples name."""
    for name in ("MODEL", "MODEL1", "MODEL2", "A", "B"):
        (tmp_path / name).symlink_to(model)
    (tmp_path / "sp.model").symlink_to(model / "subwords.model")
    (tmp_path / "pipeline").symlink_to(ROOT / "pipeline")
    shutil.copytree(ROOT / "configs", tmp_path / "configs")
    corpora = sample_corpora(sample, ("train", "valid", "test"), ("en", "de"), ("survey",))
    monolingual = [{"domain": "survey", "files": {"de": sample / "everyday/valid.de"}}]
    training = {"max_updates": 300, "batch_tokens": 512, "learning_rate": 0.01, "valid_lines": 20}
    settings = TINY | {"training": training, "finetuning": {"max_updates": 8}}
    write_config(tmp_path, **corpora, monolingual=monolingual, **settings).rename(tmp_path / "CONFIG")
    write_texts(tmp_path, sample)
    write_tables(tmp_path, sample)
    return tmp_path


@pytest.mark.slow
@pytest.mark.parametrize("page", [each for each in PAGES if commands(each)], ids=lambda page: page.name)
def test_the_examples_run(page, desk, model, request):
    port, servers = str(free_port()), []
    environment = WITH_FNMT | {"HOME": str(desk), "TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD": "1"}
    examples = [each.replace("8000", port) for each in commands(page) if not NOT_RUN.match(each)]
    if page.name == "README.md":
        request.getfixturevalue("real_data")
    else:
        settings = shutil.copytree(model, desk / "runs/captions/model") / "text.json"
        settings.write_text(settings.read_text().replace("everyday", "captions"))
    for command in BEFORE.get(page.name, []) + examples:
        command += next((end for start, end in SHORTENED.items() if command.startswith(start)), "")
        if command.startswith("fnmt serve"):
            servers.append(subprocess.Popen(shlex.split(command), cwd=desk, env=environment, stderr=subprocess.PIPE))
            request.addfinalizer(servers[-1].kill)
            assert b"Serving" in servers[-1].stderr.readline()
        else:
            run(["bash", "-o", "pipefail", "-c", command.replace("curl", "curl --fail")], cwd=desk, env=environment)
    for example in blocks(page, "python"):
        run(["python", "-c", example], cwd=desk, env=environment)
