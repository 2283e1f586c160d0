"""What a run keeps on disk: one checkpoint to resume from, and the model folders that follow from it.

The checkpoint is written first. The snapshot and the best model are a function of it, and are written again on a
resume, so a kill between any two writes loses nothing.
"""

import pickle
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import torch

from factored_nmt.errors import UserError
from factored_nmt.model.folder import Model
from factored_nmt.storage import check_format, differences, remove, replacing
from factored_nmt.training.learner import Learner
from factored_nmt.training.schedule import Progress

FORMAT_VERSION = 1
_MAX_DIFFERENCES_SHOWN = 6


class Checkpoints:
    def __init__(self, workdir: Path, identity: Mapping[str, Any], way_out: str) -> None:
        """`identity` holds what may not change between resumes, and `way_out` says how to start anew."""
        self._way_out = way_out
        self.file = workdir / "checkpoint.pt"
        self.model_folder = workdir / "model"
        self._snapshot_folder = workdir / "snapshots"
        self._identity = identity

    def restore(self, learner: Learner) -> Progress:
        if not self.file.exists():
            for folder in (self.model_folder, self._snapshot_folder):
                if folder.exists():
                    raise UserError(f"{folder} exists without a checkpoint to resume; move it, or {self._way_out}")
            return Progress()
        try:
            stored = torch.load(self.file, map_location="cpu", weights_only=True)
        except (RuntimeError, pickle.UnpicklingError, EOFError, OSError):
            raise UserError(f"{self.file} is damaged or was not copied whole") from None
        check_format(self.file, stored, FORMAT_VERSION)
        if changed := differences(stored["identity"], self._identity):
            raise UserError(
                f"cannot resume {self.file}: {'; '.join(changed[:_MAX_DIFFERENCES_SHOWN])}. "
                f"Undo the change, or {self._way_out}"
            )
        learner.load_state_dict(stored)
        return Progress(**stored["progress"])

    def save(self, learner: Learner, progress: Progress) -> None:
        stored = {"format_version": FORMAT_VERSION, "identity": self._identity, **learner.state_dict()}
        with replacing(self.file) as scratch, scratch.open("wb") as file:
            try:
                torch.save(stored | {"progress": progress.model_dump(mode="json")}, file)
            except RuntimeError as error:  # torch hides a full disk behind a complaint about its archive
                raise error.__context__ or error from None

    def publish(self, current: Callable[[], Model], progress: Progress, keep_last: int) -> None:
        folders = [self.model_folder] if progress.best_update in (None, progress.update) else []
        if progress.validated_update == progress.update != progress.rejected_update:
            folders.append(self.snapshot(progress.update))
        if folders:
            model = current()
            for folder in folders:
                model.save(folder)
        for old in map(self.snapshot, self.snapshot_updates()[:-keep_last]):
            # Renamed first, so that half a snapshot is never taken for one.
            remove(trash := old.with_name(".removed"))
            remove(old.rename(trash))

    def snapshot(self, update: int) -> Path:
        return self._snapshot_folder / f"{update:08d}"

    def snapshot_updates(self) -> list[int]:
        return sorted(int(path.name) for path in self._snapshot_folder.glob("[0-9]" * 8))
