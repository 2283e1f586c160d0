"""A stage is a folder that a set of tasks fills: one step for one corpus, or the learning of one text model.

Its key digests its settings and what it reads. It is finished when its marker, written last, holds that key. Each task
leaves a marker too, so a killed stage goes on where it was. Tasks write whole files under names of their own, and may
run twice.
"""

import logging
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from factored_nmt.errors import UserError
from factored_nmt.parallel import Runner
from factored_nmt.storage import read_json, remove, write_bytes, write_json

log = logging.getLogger(__name__)
_MARKER, _TASKS = "done.json", "tasks"


@dataclass(frozen=True)
class Stage:
    step: str
    folder: Path
    key: str

    @property
    def finished(self) -> bool:
        marker = self.folder / _MARKER
        return marker.is_file() and read_json(marker)["key"] == self.key

    def result(self) -> dict[str, Any]:
        if not self.finished:
            raise NotPrepared(f"the {self.step} step has not run on the present data and settings; run it first")
        return read_json(self.folder / _MARKER)["result"]

    def begin(self) -> None:
        if not self._task_markers.is_dir():
            self.discard()
            self._task_markers.mkdir(parents=True)

    def discard(self) -> None:
        for path in (self.folder / _MARKER, self.folder / _TASKS, self.folder):  # markers before what they vouch for
            remove(path)

    def finish(self, **result: Any) -> None:
        write_json(self.folder / _MARKER, {"key": self.key, "result": result})
        remove(self.folder / _TASKS)

    def once(self, task: int, function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
        """`function(self, *arguments)`, whose result must be JSON, unless an earlier run did it."""
        if not (marker := self._task_markers / str(task)).is_file():
            if not self._task_markers.is_dir():
                raise UserError(f"a worker cannot see {self.folder}; all need the workdir under the same path")
            write_json(marker, function(self, *arguments))
        return read_json(marker)

    def part(self, number: int, suffix: str = "") -> Path:
        return self.folder / f"{number:05d}{suffix}"

    def text(self, number: int, language: str) -> Path:
        return self.part(number, f".{language}.txt")

    @property
    def _task_markers(self) -> Path:
        return self.folder / _TASKS / self.key


class NotPrepared(UserError):
    pass


class Job(NamedTuple):
    stage: Stage
    function: Callable[..., Any]
    tasks: list[tuple[Any, ...]]
    """The arguments of each call, after the stage."""
    summarise: Callable[[list[Any]], dict[str, Any]]
    """From the tasks' results to the stage's."""


def complete(runner: Runner, jobs: Iterable[Job], log_progress: bool = False) -> None:
    """Finish stages that do not depend on each other. Their tasks form one queue, so small corpora fill the cores."""
    stale = [job for job in jobs if not job.stage.finished]
    for job in stale:
        job.stage.begin()
    calls = ((job.stage, number, job.function, task) for job in stale for number, task in enumerate(job.tasks))
    results = runner.map(Stage.once, calls)
    for job in stale:
        own = []
        for result in islice(results, len(job.tasks)):
            own.append(result)
            if log_progress:
                log.info("%s: part %d of %d is done", job.stage.folder.name, len(own), len(job.tasks))
        job.stage.finish(**job.summarise(own))


def read_part(path: Path) -> list[str]:
    return path.read_bytes().decode().split("\n")[:-1]


def write_part(path: Path, lines: list[str]) -> None:
    write_bytes(path, "\n".join([*lines, ""]).encode())
