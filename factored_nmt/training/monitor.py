"""What a run shows of itself: a progress bar or log lines, `metrics.jsonl`, learning curves and TensorBoard."""

import json
import logging
import time
from contextlib import ExitStack
from datetime import timedelta
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, TaskProgressColumn, TextColumn
from rich.progress import Progress as Bar

from factored_nmt.config.schema import Training
from factored_nmt.errors import missing_extra
from factored_nmt.training.schedule import Progress
from factored_nmt.training.validation import Results

log = logging.getLogger(__name__)
_SECONDS_BETWEEN_LINES = 30
_SHOWN = {name: f"{name} {{:.2f}}" for name in ("perplexity", "bleu", "chrf")} | {
    "wrong_percent": "wrong language {:.1f}%"
}


class Monitor(ExitStack):
    """Only rank 0 has one."""

    def __init__(self, reports: Path, settings: Training, progress: Progress) -> None:
        super().__init__()
        self._settings, self._progress, self._at_start = settings, progress, progress.model_copy()
        self._last_line = time.monotonic()
        self._latest = ""
        self._board = self.enter_context(_open_board(reports, progress.update)) if settings.tensorboard else None
        reports.mkdir(parents=True, exist_ok=True)
        self.metrics_path = reports / "metrics.jsonl"
        self._metrics = self.enter_context(self.metrics_path.open("ab"))
        # What was logged after the checkpoint is about to happen again.
        progress.metrics_bytes = self._metrics.truncate(min(progress.metrics_bytes, self._metrics.tell()))
        console = Console(stderr=True)
        columns = BarColumn(bar_width=15), TaskProgressColumn(), TextColumn("{task.description}")
        self._bar = Bar(*columns, console=console, disable=not console.is_terminal, refresh_per_second=2)
        self._task = self._bar.add_task("starting", total=1)
        if console.is_terminal:
            self.enter_context(self._bar)

    def show_progress(self) -> None:
        progress, start = self._progress, self._at_start
        spent, seconds = min(progress.spent(self._settings), 1.0), progress.seconds - start.seconds
        if seconds <= 0 or spent <= start.spent(self._settings):
            return
        left = timedelta(seconds=round(seconds * (1 - spent) / (spent - start.spent(self._settings))))
        speed = (progress.target_tokens - start.target_tokens) / seconds
        text = f"update {progress.update:,}{self._latest}, {speed:,.0f} tokens/s, {left} left"
        self._bar.update(self._task, completed=spent, description=text)
        if self._bar.disable and time.monotonic() - self._last_line > _SECONDS_BETWEEN_LINES:
            self._last_line = time.monotonic()
            log.info("%3.0f%%  %s", 100 * spent, text)

    def record_training(self, loss: float, learning_rate: float, tokens_per_second: float) -> None:
        self._latest = f", loss {loss:.2f}"
        values = {"loss": loss, "learning_rate": learning_rate, "tokens_per_second": tokens_per_second}
        self._write("train", values, epoch=self._progress.position.epoch)

    def record_validation(self, results: Results, kind: str = "valid") -> None:
        for name, scores in results.items():
            self._write(kind, scores, set=name)
            shown = ", ".join(form.format(scores[metric]) for metric, form in _SHOWN.items() if metric in scores)
            log.info("Update %d, %s %s: %s", self._progress.update, kind, name, shown)

    def record_rejection(self, faults: list[str], consequence: str) -> None:
        self._write("rejected", {}, faults=faults)
        log.warning("update %d is refused: %s. %s", self._progress.update, "; ".join(faults), consequence)

    def _write(self, kind: str, values: dict[str, float], **labels: Any) -> None:
        progress = self._progress
        when = {"update": progress.update, "seconds": round(progress.seconds, 2), "tokens": progress.target_tokens}
        record = {"kind": kind, **when, **labels, **values}
        progress.metrics_bytes += self._metrics.write(f"{json.dumps(record, ensure_ascii=False)}\n".encode())
        self._metrics.flush()
        if self._board:
            for name, value in values.items():
                self._board.add_scalar(f"{kind}_{name}/{labels.get('set', 'all')}", value, progress.update)


def _open_board(reports: Path, update: int) -> Any:
    try:
        from torch.utils.tensorboard import SummaryWriter
    except ImportError:
        raise missing_extra("tensorboard") from None
    return SummaryWriter(reports / "tensorboard", purge_step=update + 1)
