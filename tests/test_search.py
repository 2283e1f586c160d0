"""Search and the engines: cached equals full, batched equals single, search score equals forced score."""

import itertools
import math
import os
import sys

import numpy as np
import pytest
import torch
from support import lines_of, random_model, run

from factored_nmt import Translator, UserError
from factored_nmt.decoding.search import Sampling, Search
from factored_nmt.decoding.stepping import Source
from factored_nmt.kernels import int8
from factored_nmt.model import ops
from factored_nmt.model.likelihood import sentence_losses
from factored_nmt.model.network import load_network
from factored_nmt.model.packing import pack
from factored_nmt.records import BOS, EOS
from factored_nmt.shards import Pairs

PRECISIONS = ["fp32", pytest.param("int8", marks=pytest.mark.skipif(not int8.SUPPORTED, reason="there is no AVX2"))]


class Table:
    """A model over </s> and two pieces, whose next piece depends on all before it."""

    def __init__(self, size):
        self.prefixes = [()] * size

    @staticmethod
    def distribution(prefix):
        return np.log(np.random.default_rng(prefix).dirichlet([1, 1, 1])).astype(np.float32)

    def advance(self, tokens, parents, sentences):
        self.prefixes = [(*self.prefixes[parent], token) for token, parent in zip(tokens, parents, strict=True)]

    def best(self, count):
        scores = np.array(list(map(self.distribution, self.prefixes)))
        order = np.argsort(-scores)[:, :count]
        return np.take_along_axis(scores, order, 1), order + EOS


@pytest.mark.parametrize("penalty", [0, 1])
def test_a_wide_beam_ranks_every_sequence(penalty):
    def score(ids):
        return sum(Table.distribution((BOS, *ids[:n]))[id_ - EOS] for n, id_ in enumerate(ids)) / len(ids) ** penalty

    endings = [(*body, EOS) for length in range(4) for body in itertools.product((4, 5), repeat=length)]
    (found,) = Search(beam=40, length_penalty=penalty).run(Table(1), np.array([4]), n_best=40)
    complete = [each for each in found if each.complete]
    assert [(*each.ids, EOS) for each in complete] == sorted(endings, key=score, reverse=True)
    assert [each.score for each in complete] == pytest.approx(sorted(map(score, endings), reverse=True), rel=1e-5)


def test_sampling_follows_the_distribution():
    found = Search(1, sampling=Sampling(top_k=3)).run(Table(3000), np.full(3000, 2), numbers=range(3000))
    counts = np.bincount([(each.ids or [EOS])[0] - EOS for (each,) in found])
    assert counts / 3000 == pytest.approx(np.exp(Table.distribution((BOS,))), abs=0.03)


@pytest.fixture(scope="module")
def sources(translator, sample):
    codec = translator.codec
    return [
        Source(codec.encode(line, "en"), codec.factors.ids(("de", "fr")[number % 2], domain))
        for domain in ("survey", "everyday")
        for number, line in enumerate(lines_of(sample / domain / "test.en")[:20])
    ]


def totals(hypotheses):
    return [each.log_probability for each in hypotheses]


def best(translator, sources):
    return [found[0] for found in translator.translate_ids(sources)]


@pytest.mark.parametrize("combine", ["sum", "average", "concat"])
def test_stepwise_scores_equal_the_whole_networks(model, sources, combine, monkeypatch):
    untrained, cpu = random_model(model, factor_combine=combine, feed_forward=70), torch.device("cpu")
    targets = [source.ids[::-1] for source in reversed(sources)]
    pairs = Pairs.from_ids([(source.ids, target) for source, target in zip(sources, targets, strict=True)], 0)
    whole = -sentence_losses(load_network(untrained, cpu), pack(pairs, np.array([s.factors for s in sources]), cpu))
    for precision, tolerance in (("fp32", 1e-5), ("bf16", 0.01), ("auto", 0.01)):
        found = Translator(untrained, device="cpu", precision=precision).score_ids(sources, targets)
        assert totals(found) == pytest.approx(whole.tolist(), rel=tolerance)
    monkeypatch.setattr(ops, "has_kernels", lambda device: False)  # the GPU's path
    assert totals(Translator(untrained, precision="fp32").score_ids(sources, targets)) == pytest.approx(
        whole.tolist(), rel=1e-4
    )


@pytest.mark.parametrize("precision", PRECISIONS)
def test_search_scores_equal_forced_scores_in_any_batch(model, sources, precision):
    translator = Translator(model, device="cpu", precision=precision)
    lists = translator.translate_ids(sources, count=4)
    for rank in range(4):
        found = [(source, each[rank]) for source, each in zip(sources, lists, strict=True) if each[rank].complete]
        forced = translator.score_ids([source for source, _ in found], [each.ids for _, each in found])
        assert [each.score for _, each in found] == pytest.approx([each.score for each in forced], abs=1e-4)
    assert [each[0].ids for each in lists] == [best(translator, [source])[0].ids for source in sources]


@pytest.mark.parametrize("precision", PRECISIONS)
def test_ensembles_combine_as_they_say(model, sources, precision):
    members, empty = [model, random_model(model, width=32, decoder_layers=1)], [[]] * len(sources)

    def ends(models, **settings):
        return np.array(
            totals(Translator(models, device="cpu", precision=precision, **settings).score_ids(sources, empty))
        )

    mixed = np.log(0.75 * np.exp(ends(members[0])) + 0.25 * np.exp(ends(members[1])))
    np.testing.assert_allclose(ends(members, weights=[3, 1]), mixed, atol=1e-3)
    np.testing.assert_allclose(ends([model, model], log_linear=True), ends(model), atol=1e-3)
    exact = Translator(members, weights=[3, 1], log_linear=True, precision="fp32").score_ids(sources, empty)
    np.testing.assert_allclose(ends(members, weights=[3, 1], log_linear=True), totals(exact), rtol=0.03)


def test_the_engines_agree_on_output_and_attention(model, sources):
    fast, exact = Translator(model), Translator(model, device="cpu", precision="fp32")  # `fast` takes a GPU, if any
    targets = [each.ids for each in best(exact, sources)]
    assert sum(each.ids == target for each, target in zip(best(fast, sources), targets, strict=True)) >= 38
    for one, other in zip(*(each._decoder.attention(sources, targets) for each in (fast, exact)), strict=True):
        np.testing.assert_allclose(one, other, atol=0.05)


PRODUCT_CHECK = """
import numpy as np
from factored_nmt.kernels import int8
random = np.random.default_rng(0)
for rows, inputs, outputs in [(1, 8, 1), (7, 70, 65), (23, 257, 130)]:
    left, right = (random.integers(-127, 128, (n, inputs)).astype(np.float32) for n in (rows, outputs))
    left[:, :2], right[:, :2] = -127, 127  # scales of exactly one, and the largest products
    found = int8.multiply(int8.quantize(left, inputs, False), int8.quantize_matrices([right]), 0)
    assert (found[:, :outputs] == left @ right.T).all()
print(int8.PANEL)
"""


@pytest.mark.skipif(not int8.SUPPORTED, reason="there is no AVX2")
def test_int8_products_are_exact_with_and_without_avx512(tmp_path):
    assert run([sys.executable, "-c", PRODUCT_CHECK]).stdout == f"{int8.PANEL}\n"
    older = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx2,+fma", "NUMBA_CACHE_DIR": str(tmp_path)}
    assert run([sys.executable, "-c", PRODUCT_CHECK], env=os.environ | older).stdout == "16\n"


@pytest.mark.parametrize(
    "settings", [{"beam": 0}, {"weights": [1, 2]}, {"weights": [math.nan]}, {"precision": "fp8"}, {"device": "tpu"}]
)
def test_bad_settings_are_refused(model, settings):
    with pytest.raises(UserError, match=next(iter(settings))):
        Translator(model, **settings)
