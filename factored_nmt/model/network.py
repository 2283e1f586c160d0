"""Between stored weights and a running `Transformer`."""

import torch

from factored_nmt.config.schema import Architecture
from factored_nmt.model.folder import Model, Weights
from factored_nmt.model.transformer import Transformer
from factored_nmt.text.codec import TextCodec


def new_network(shape: Architecture, codec: TextCodec, dropout: float = 0.0) -> Transformer:
    return Transformer(shape, len(codec.subwords), list(map(len, codec.factors.vocabularies)), dropout)


def load_network(model: Model, device: torch.device) -> Transformer:
    network = new_network(model.settings.architecture, model.codec)
    network.load_state_dict({name: torch.from_numpy(weight) for name, weight in model.weights.items()}, assign=True)
    return network.to(device).eval().requires_grad_(False)


def weights_of(network: Transformer) -> Weights:
    return {name: tensor.cpu().numpy() for name, tensor in network.state_dict().items()}
