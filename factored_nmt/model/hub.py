"""Pretrained text encoders, from the Hugging Face hub or a folder."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from factored_nmt.corpus.lines import batched
from factored_nmt.errors import UserError, missing_extra
from factored_nmt.model.devices import choose_device
from factored_nmt.storage import read_json

_BATCH_LINES = 64
_EXAMPLE = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


def load_encoder(name: str | Path, device: torch.device, with_weights: bool = True) -> tuple[Any, Any]:
    """A tokenizer and its network. No code that comes with a model is run, and no pickle is read."""
    try:
        import transformers
        from transformers.initialization import no_init_weights
    except ImportError:
        raise missing_extra("pretrained") from None
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    # PyTorch's fused attention is the slower one on a CPU, for sentences.
    options = {"trust_remote_code": False, "attn_implementation": "eager" if device.type == "cpu" else None}
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        if with_weights:
            network = transformers.AutoModel.from_pretrained(name, use_safetensors=True, dtype=torch.float32, **options)
        else:
            with no_init_weights():
                config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
                network = transformers.AutoModel.from_config(config, **options)
    except (OSError, ValueError) as error:
        raise UserError(f"cannot load the encoder {name}: {str(error).strip().splitlines()[0]}") from None
    if network.config.is_encoder_decoder or tokenizer.pad_token_id is None:
        raise UserError(f"{name} is not an encoder such as XLM-R or BERT")
    return tokenizer, network.to(device).eval()


def _require_mean_pooling(name: str) -> None:
    """A model made for sentence-transformers says how it gets from states to a vector."""
    from transformers.utils import cached_file

    try:
        modules, pooling = (
            read_json(Path(cached_file(name, each))) for each in ("modules.json", "1_Pooling/config.json")
        )
    except (OSError, TypeError):
        return
    is_mean = pooling.get("pooling_mode_mean_tokens") or pooling.get("pooling_mode") == "mean"
    if not is_mean or any(module["type"].endswith("Dense") for module in modules):
        raise UserError(f"{name} does not take the plain mean of its states; choose one that does, such as {_EXAMPLE}")


class SentenceEmbedder:
    """The mean of a sentence's states, as sentence-transformers' multilingual paraphrase models and E5 take it."""

    def __init__(self, name: str, device: str = "auto") -> None:
        self._device = choose_device(device)
        self._tokenizer, self._network = load_encoder(name, self._device)
        _require_mean_pooling(name)
        self._most_pieces = min(self._tokenizer.model_max_length, self._network.config.max_position_embeddings - 2)

    @torch.no_grad()
    def __call__(self, lines: Sequence[str]) -> np.ndarray:
        """[line, value], each of length 1."""
        vectors = np.zeros((len(lines), self._network.config.hidden_size), np.float32)
        for rows in batched(np.argsort(list(map(len, lines))).tolist(), _BATCH_LINES):
            batch = self._tokenizer(
                [lines[row] for row in rows],
                padding=True,
                truncation=True,
                max_length=self._most_pieces,
                return_tensors="pt",
            ).to(self._device)
            sums = (self._network(**batch).last_hidden_state * batch["attention_mask"][..., None]).sum(1)
            vectors[rows] = torch.nn.functional.normalize(sums, dim=1).cpu().numpy()
        return vectors
