"""The CPU kernels, the GPU's plain PyTorch path and autograd all compute the same thing."""

import numpy as np
import pytest
import torch
from support import random_model
from torch.nn import functional

from factored_nmt.model import likelihood, ops
from factored_nmt.model.devices import computing_in
from factored_nmt.model.network import load_network
from factored_nmt.model.packing import pack
from factored_nmt.records import PAD
from factored_nmt.shards import Pairs
from factored_nmt.training.learner import Objective

CPU = torch.device("cpu")
SHAPES = {"sum": {}, "average": {"factor_combine": "average"}, "concat": {"factor_combine": "concat"}}


def random_batch(device=CPU, rows=slice(None)):
    random = np.random.default_rng(0)
    ids = [tuple(random.integers(4, 600, random.integers(0, 45)) for _ in range(2)) for _ in range(30)]
    factors = random.integers(4, 6, (30, 2))
    return pack(Pairs.from_ids(ids[rows], group=0), factors[rows], device).to(device)


def loss_and_gradients(model, dtype=torch.float32, device=CPU, compiled=False):
    network = load_network(model, device).requires_grad_(True)
    with computing_in(dtype, device):
        smoothed, plain = Objective(network, 0.1, compiled)(random_batch(device))
    smoothed.backward()
    return torch.stack([smoothed, plain]).detach().cpu(), [each.grad.cpu() for each in network.parameters()]


def assert_alike(found, wanted, tolerance):
    torch.testing.assert_close(found[0], wanted[0], rtol=tolerance, atol=0)
    for one, other in zip(found[1], wanted[1], strict=True):
        assert (one - other).norm() <= tolerance * other.norm()


@pytest.mark.parametrize("shape", SHAPES)
def test_kernels_equal_plain_pytorch(model, shape, monkeypatch):
    untrained = random_model(model, **SHAPES[shape])
    in_fp32, in_bf16 = loss_and_gradients(untrained), loss_and_gradients(untrained, torch.bfloat16)
    monkeypatch.setattr(ops, "has_kernels", lambda device: False)
    plain = loss_and_gradients(untrained)
    assert_alike(in_fp32, plain, 1e-3)
    assert_alike(in_bf16, plain, 0.1)


def test_the_chunked_loss_equals_cross_entropy(model, monkeypatch):
    monkeypatch.setattr(likelihood, "_CHUNK_LOGITS", {})
    untrained, batch = random_model(model), random_batch()
    network = load_network(untrained, CPU).requires_grad_(True)
    logits = functional.linear(network(batch), network.output_weight, network.output_bias)
    losses = [
        functional.cross_entropy(logits, batch.target.labels, ignore_index=PAD, reduction="sum", label_smoothing=share)
        for share in (0.1, 0.0)
    ]
    losses[0].backward()
    assert len(logits) > likelihood._MIN_CHUNK_ROWS
    assert_alike(
        loss_and_gradients(untrained), (torch.stack(losses).detach(), [p.grad for p in network.parameters()]), 1e-4
    )


def test_a_pair_scores_the_same_alone_as_in_a_batch(model):
    network = load_network(random_model(model), CPU)
    alone = torch.cat([likelihood.sentence_losses(network, random_batch(rows=slice(n, n + 1))) for n in range(30)])
    torch.testing.assert_close(likelihood.sentence_losses(network, random_batch()), alone)


def test_dropout_drops_its_share_and_the_gradient_uses_the_same_mask():
    torch.manual_seed(0)
    branch = torch.ones(500, 200, requires_grad=True)
    norm = ops.AddNorm(200, dropout=0.25)
    summed, again = (norm(torch.zeros(500, 200), branch)[0] for _ in range(2))
    summed.sum().backward()
    dropped = (summed == 0).float()
    assert summed.mean().item() == pytest.approx(1, abs=0.01)
    assert dropped.mean().item() == pytest.approx(0.25, abs=0.01)
    for other in (dropped.roll(1, 0), dropped.roll(1, 1), again == 0):
        assert (dropped * other).mean().item() == pytest.approx(0.25**2, abs=0.005)
    torch.testing.assert_close(branch.grad, summed.detach())


@pytest.mark.slow
def test_the_compiled_path_equals_the_kernels_even_on_a_cpu(model, monkeypatch):
    untrained = random_model(model, factor_combine="concat")
    wanted = loss_and_gradients(untrained)
    monkeypatch.setattr(ops, "has_kernels", lambda device: False)
    assert_alike(loss_and_gradients(untrained, compiled=True), wanted, 1e-3)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize("shape", ["sum", "concat"])
def test_a_gpu_equals_the_cpu(model, shape, compiled):
    untrained, gpu = random_model(model, **SHAPES[shape]), torch.device("cuda", 0)
    wanted = loss_and_gradients(untrained)
    assert_alike(loss_and_gradients(untrained, torch.float32, gpu, compiled), wanted, 2e-3)
    assert_alike(loss_and_gradients(untrained, torch.bfloat16, gpu, compiled), wanted, 0.1)
