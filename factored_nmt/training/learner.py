"""One update: forward, backward and the optimizers, with nothing read back from the device."""

from contextlib import nullcontext
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from factored_nmt.config.schema import Training
from factored_nmt.model import likelihood
from factored_nmt.model.devices import choose_dtype, computing_in
from factored_nmt.model.folder import Weights
from factored_nmt.model.packing import Batch
from factored_nmt.model.transformer import Transformer
from factored_nmt.training.adafactor import Adafactor
from factored_nmt.training.batches import Update
from factored_nmt.training.gang import Gang
from factored_nmt.training.muon import Muon

_ADAM_RATE_BESIDE_MUON = 3  # embeddings, biases and norms otherwise lag behind the matrices


class Objective(nn.Module):
    """The network with its loss. DDP must see the loss's use of the embeddings."""

    def __init__(self, network: Transformer, smoothing: float, compiled: bool) -> None:
        super().__init__()
        self.network, self.smoothing = network, smoothing
        self.differentiate: likelihood.Differentiate = likelihood.differentiate
        if compiled:
            # Layer by layer: each kind is compiled once, and DDP can send one layer's gradients during the next.
            torch._dynamo.config.optimize_ddp = False  # which would split the layers further, for the same end
            for layer in (*network.encoder, *network.decoder):
                layer.compile(dynamic=True)  # or the first batch of another size would compile it all again
            self.differentiate = torch.compile(likelihood.differentiate_in_torch, dynamic=True)

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor]:
        output_layer = self.network.output_weight, self.network.output_bias
        return likelihood.SmoothedLoss.apply(
            self.network(batch), *output_layer, batch.target.labels, self.smoothing, self.differentiate
        )


class Learner:
    def __init__(self, network: Transformer, settings: Training, gang: Gang, seed: int) -> None:
        self.network = network.to(gang.device)
        self.dtype = choose_dtype(settings.precision, gang.device)
        self._settings, self._gang, self._seed = settings, gang, seed
        compiled = settings.compile and gang.device.type == "cuda"
        self._objective: Any = Objective(network, settings.label_smoothing, compiled)
        if gang.size > 1:
            self._objective = DistributedDataParallel(
                self._objective, broadcast_buffers=False, gradient_as_bucket_view=True
            )
        self.optimizers = self._make_optimizers()

    def backward(self, update: Update, number: int) -> Tensor:
        """Leave the gradient of the mean loss over all ranks' tokens, and return this rank's summed plain loss."""
        total = torch.zeros((), device=self._gang.device)
        self.network.zero_grad()
        for index, batch in update.batches.items():
            self._seed_dropout(number, index)
            keep_local = self._gang.size > 1 and index != max(update.batches)
            with self._objective.no_sync() if keep_local else nullcontext():
                with computing_in(self.dtype, self._gang.device):
                    smoothed, plain = self._objective(batch)
                (smoothed * (self._gang.size / update.target_tokens)).backward()  # DDP divides by the size
            total += plain
        return total

    def step(self, learning_rate: float) -> None:
        if self._settings.clip_norm:
            nn.utils.clip_grad_norm_(self.network.parameters(), self._settings.clip_norm)
        for optimizer in self.optimizers:
            for group in optimizer.param_groups:
                group["lr"] = learning_rate * group.get("rate_factor", 1)
            optimizer.step()

    def restart_from(self, weights: Weights) -> None:
        self.network.load_state_dict({name: torch.from_numpy(weight) for name, weight in weights.items()})
        self.optimizers = self._make_optimizers()

    def is_finite(self) -> bool:
        return bool(torch.stack([parameter.detach().sum() for parameter in self.network.parameters()]).isfinite().all())

    def state_dict(self) -> dict[str, Any]:
        return {"weights": self.network.state_dict(), "optimizers": [each.state_dict() for each in self.optimizers]}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.network.load_state_dict(state["weights"])
        for optimizer, saved in zip(self.optimizers, state["optimizers"], strict=True):
            for saved_group, group in zip(saved["param_groups"], optimizer.param_groups, strict=True):
                saved_group["weight_decay"] = group["weight_decay"]  # the config decides, not the checkpoint
            optimizer.load_state_dict(saved)

    def _seed_dropout(self, update: int, batch: int) -> None:
        """Masks depend on the batch's place in the run alone, so a resume or another rank draws the same ones."""
        device = self._gang.device
        generator = torch.cuda.default_generators[device.index] if device.type == "cuda" else torch.default_generator
        generator.manual_seed(int(np.random.SeedSequence((self._seed, update, batch)).generate_state(1)[0]))

    def _make_optimizers(self) -> list[torch.optim.Optimizer]:
        kind, decay, modules = self._settings.optimizer, self._settings.weight_decay, list(self.network.modules())
        layers = [module.weight for module in modules if isinstance(module, nn.Linear)]
        embeddings = [module.weight for module in modules if isinstance(module, nn.Embedding)]
        groups: list[dict[str, Any]] = [
            {"params": embeddings + ([] if kind == "muon" else layers), "weight_decay": decay},
            {
                "params": [parameter for parameter in self.network.parameters() if parameter.dim() == 1],
                "weight_decay": 0,
            },
        ]
        if kind == "adafactor":
            return [Adafactor(groups)]
        if kind == "adam":
            return [torch.optim.AdamW(groups, fused=True)]
        faster = [group | {"rate_factor": _ADAM_RATE_BESIDE_MUON} for group in groups]
        return [torch.optim.AdamW(faster, betas=(0.9, 0.98), fused=True), Muon(layers, decay, self.dtype)]
