"""The parts of training, within one process."""

import sys
from collections import Counter
from copy import deepcopy

import numpy as np
import pytest
import torch
from support import metrics_of

from factored_nmt.config.loading import load_config
from factored_nmt.errors import UserError
from factored_nmt.model.folder import Model
from factored_nmt.model.transformer import Transformer
from factored_nmt.prepare.plan import current_shards
from factored_nmt.records import Route
from factored_nmt.shards import Group
from factored_nmt.training import validation
from factored_nmt.training.adafactor import Adafactor
from factored_nmt.training.batches import Feed, updates
from factored_nmt.training.gang import Gang
from factored_nmt.training.learner import Learner
from factored_nmt.training.muon import orthogonalize
from factored_nmt.training.sampling import PairStream, Position, group_rates
from factored_nmt.training.schedule import Progress
from factored_nmt.workflows.train import train


def trained(tiny, **settings):
    config = load_config(tiny, [f"training.{name}={value}" for name, value in settings.items()])
    train(config)
    return config.workdir


def stream_of(tiny, rates=(1.0, 1.0), position=None):
    return PairStream(current_shards(load_config(tiny)), np.array(rates), 1, position or Position())


def rows_of(draw):
    pairs = draw.read()
    return [(group, pairs.take(slice(n, n + 1)).tokens.tobytes()) for n, group in enumerate(pairs.index["group"])]


def test_pairs_come_up_at_their_rates_in_full_batches(tiny):
    stream, sizes = (
        stream_of(tiny, (1.0, 0.5)),
        [group.pairs for group in current_shards(load_config(tiny)).manifest.groups],
    )
    drawn = []
    while stream.position.epoch < 2:
        draw = stream.draw(500)
        longest = max((draw.read().index[side] + 1).sum() for side in ("source_length", "target_length"))
        assert 440 < longest <= 500
        assert draw.target_tokens == (draw.read().index["target_length"] + 1).sum()
        drawn += rows_of(draw)
    two_epochs = Counter(drawn[: 2 * sizes[0] + sizes[1]])
    assert Counter((group, count) for (group, _), count in two_epochs.items()) == {(0, 2): sizes[0], (1, 1): sizes[1]}


def test_a_tiny_favoured_direction_does_not_starve_the_stream():
    groups = [Group(corpus="a", route=Route("en", to, "general"), pairs=n) for to, n in (("de", 10**8), ("lt", 1000))]
    drawn = group_rates(groups, {"a": 1}, temperature=5) * [10**8, 1000]
    assert drawn == pytest.approx(np.array([10, 1]) / 11 * 0.02 * 10**8, rel=1e-3)


def test_a_position_resumes_the_stream(tiny):
    stream = stream_of(tiny)
    for _ in range(40):
        resumed = stream_of(tiny, position=stream.position)
        assert rows_of(resumed.draw(4000)) == rows_of(stream.draw(4000))
    assert stream.position.epoch > 0


def test_temperature_flattens_directions_and_weights_multiply_corpora():
    def group(corpus, target, pairs):
        return Group(corpus=corpus, route=Route("en", target, "general"), pairs=pairs)

    groups, weights = [group("a", "de", 1200), group("b", "de", 200), group("a", "lt", 100)], {"a": 1, "b": 2}
    drawn = group_rates(groups, weights, temperature=2) * [1200, 200, 100]
    assert drawn / drawn.sum() == pytest.approx([0.6, 0.2, 0.2])
    assert group_rates(groups, weights, temperature=1) == pytest.approx([0.5, 1, 0.5])


@pytest.mark.parametrize(
    ("schedule", "progress", "share"),
    [
        ("linear", {"update": 4}, 0.5),
        ("linear", {"update": 30}, 1),
        ("linear", {"update": 70}, 0.5),
        ("linear", {"update": 20, "seconds": 51}, 0.25),
        ("inverse_sqrt", {"update": 39}, 0.5),
        ("plateau", {"update": 99, "plateau_cuts": 2}, 0.81),
    ],
)
def test_schedules(tiny, schedule, progress, share):
    changes = {"max_updates": 100, "max_minutes": 1, "warmup_updates": 10, "decay_share": 0.6, "schedule": schedule}
    settings = load_config(tiny).training.model_copy(update=changes)
    assert Progress(**progress).learning_rate(settings) == pytest.approx(share * settings.learning_rate)


def test_orthogonalizing_evens_out_singular_values():
    torch.manual_seed(0)
    matrices = torch.randn(3, 32, 96) * torch.logspace(0, -1, 32)[:, None]
    values = torch.linalg.svdvals(orthogonalize(matrices.bfloat16()).float())
    assert 0.6 < values.min() <= values.max() < 1.4


def test_adafactor_equals_pytorchs():
    torch.manual_seed(0)
    ours = [torch.nn.Parameter(torch.randn(5, 7)), torch.nn.Parameter(torch.zeros(4))]
    theirs = deepcopy(ours)
    optimizers = Adafactor([{"params": ours, "lr": 0.01}]), torch.optim.Adafactor(theirs, lr=0.01)
    for _ in range(10):
        for one, other in zip(ours, theirs, strict=True):
            one.grad = torch.randn_like(one)
            other.grad = one.grad.clone()
        for optimizer in optimizers:
            optimizer.step()
    torch.testing.assert_close(ours, theirs, rtol=1e-4, atol=1e-7)


@pytest.mark.parametrize("optimizer", ["muon", "adam", "adafactor"])
def test_an_update_reads_nothing_back_from_the_device(tiny, model, optimizer, monkeypatch):
    """Meta tensors have shapes and no values, so any `.item()` fails. On a GPU, CUDA itself watches."""
    config = load_config(tiny, [f"training.optimizer={optimizer}", "training.clip_norm=1", "training.precision=fp32"])
    monkeypatch.setattr(sys.modules["torch.optim.adam"], "_device_dtype_check_for_fused", lambda parameter: None)
    gang = Gang(torch.device("cuda:0" if torch.cuda.is_available() else "meta"))
    network = Transformer(Model.load(model).settings.shape, 0.1)
    network.initialize()
    learner = Learner(network, config.training, gang, seed=1)
    stream = updates([Feed(stream_of(tiny), np.full((2, 2), 4), config.training.batch_tokens)], config.training, gang)
    for number in range(6):
        if gang.device.type == "cuda" and number == 5:
            torch.cuda.set_sync_debug_mode("error")
        loss = learner.backward(next(stream), number)
        learner.step(1e-3)
    if gang.device.type == "cuda":
        torch.cuda.set_sync_debug_mode("default")
    stream.close()
    assert loss.device == gang.device
    assert all(parameter.grad is not None for parameter in learner.network.parameters())


@pytest.mark.parametrize(("optimizer", "rate"), [("muon", 0.01), ("adam", 0.005), ("adafactor", 0.03)])
def test_each_optimizer_learns(tiny, optimizer, rate):
    workdir = trained(
        tiny, optimizer=optimizer, learning_rate=rate, warmup_updates=10, max_updates=100, validate_every=10
    )
    perplexities = [record["perplexity"] for record in metrics_of(workdir) if record.get("set") == "everyday.en-de"]
    assert perplexities[-1] < perplexities[0] / 2


def test_a_run_leaves_metrics_curves_and_the_last_snapshots(tiny):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    workdir = trained(tiny, keep_last=2, tensorboard=True, valid_lines=5)
    records = [record for record in metrics_of(workdir) if record["kind"] == "valid"]
    assert [(each["update"], each["set"][-5:]) for each in records] == [
        (n, d) for n in (20, 40, 60) for d in ("en-de", "de-en")
    ]
    assert sorted(path.name for path in (workdir / "snapshots").iterdir()) == ["00000040", "00000060"]
    assert (workdir / "reports/curves.png").read_bytes().startswith(b"\x89PNG")
    board = EventAccumulator(str(workdir / "reports/tensorboard")).Reload()
    assert board.Scalars("valid_chrf/everyday.de-en")[-1].value == pytest.approx(records[-1]["chrf"])


def scripted(monkeypatch, metric, values):
    remaining = iter(values)
    monkeypatch.setattr(validation.Validator, "validate", lambda *_: {"set": {metric: next(remaining)}})


def same_weights(one, other):
    return (one / "weights.safetensors").read_bytes() == (other / "weights.safetensors").read_bytes()


@pytest.mark.parametrize(
    ("metric", "values"), [("perplexity", [9, 5, 6, 7, 8]), ("bleu", [1, 5, 4, 3, 2]), ("chrf", [1, 5, 5, 5, 5])]
)
def test_early_stopping_keeps_the_best(tiny, monkeypatch, metric, values):
    scripted(monkeypatch, metric, values)
    workdir = trained(tiny, metric=metric, patience=2, validate_every=5, valid_lines=1)
    assert metrics_of(workdir)[-1]["update"] == 20
    assert same_weights(workdir / "model", workdir / "snapshots/00000010")


def test_a_better_average_becomes_the_model_and_stays_it(tiny, monkeypatch):
    scripted(monkeypatch, "perplexity", [9, 8, 7, 6])
    for _ in range(2):
        workdir = trained(tiny, average_last=2)
        snapshots = [Model.load(workdir / f"snapshots/{n:08d}").weights["output_bias"] for n in (40, 60)]
        np.testing.assert_allclose(
            Model.load(workdir / "model").weights["output_bias"], np.mean(snapshots, 0), rtol=1e-6
        )


def test_a_plateau_cuts_the_rate(tiny, monkeypatch):
    scripted(monkeypatch, "perplexity", [5, 6, 6, 6, 6, 6, 6])
    workdir = trained(
        tiny, optimizer="adam", validate_every=10, warmup_updates=0, plateau_patience=2, plateau_factor=0.5
    )
    rates = [record["learning_rate"] for record in metrics_of(workdir) if record["kind"] == "train"]
    assert rates == pytest.approx([2e-4, 2e-4, 2e-4, 1e-4, 1e-4, 5e-5])


def test_a_larger_budget_continues_a_finished_run(tiny):
    trained(tiny, max_updates=20)
    assert [each["update"] for each in metrics_of(trained(tiny, max_updates=40)) if each["kind"] == "train"] == [20, 40]


def test_a_model_without_its_checkpoint_is_not_overwritten(tiny):
    (trained(tiny, max_updates=2) / "checkpoint.pt").unlink()
    with pytest.raises(UserError, match="model exists without a checkpoint"):
        trained(tiny)
