"""Between stored weights and a running `Transformer`."""

import torch

from factored_nmt.model.folder import Model, Weights
from factored_nmt.model.transformer import Transformer


def load_network(model: Model, device: torch.device) -> Transformer:
    network = Transformer(model.settings.shape)
    network.load_state_dict({name: torch.from_numpy(weight) for name, weight in model.weights.items()}, assign=True)
    return network.to(device).eval().requires_grad_(False)


def weights_of(network: Transformer) -> Weights:
    return {name: tensor.cpu().numpy() for name, tensor in network.state_dict().items()}
