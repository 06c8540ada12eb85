from dataclasses import replace

import numpy as np
import pytest
import torch
import torch.nn.functional as F

from nar.backbones import BACKBONES
from nar.config import Architecture, Config, Search
from nar.decoding.autoregressive import search_words
from nar.decoding.vocabulary import BLANK, END, UNKNOWN
from nar.models.attention import Attend
from nar.models.captioners import Autoregressive, OnePass
from nar.models.classifiers import ClassifierModel
from nar.queries import query_positions
from nar.runtime import programs
from nar.runtime.eager import EagerGraph
from nar.runtime.smoothing import smooth

SIZE = Architecture(width=32, heads=2, hidden=32, layers=2)
CONFIG = Config(model=SIZE, outputs=tuple(f"w{i}" for i in range(12)), max_words=8)


def lively(model):
    """Large random weights, so that outputs depend strongly on inputs."""
    torch.manual_seed(1)
    for parameter in model.parameters():
        torch.nn.init.normal_(parameter, std=0.4)
    return model.eval()


def uncached_greedy(model, features):
    words = [BLANK]
    while len(words) <= CONFIG.max_words + 1:
        logits = model.logits(model(features, torch.tensor([words])))[0, -1]
        logits[[BLANK, UNKNOWN] + [END] * (len(words) == 1)] = -1e9
        if logits.argmax() == END:
            break
        words.append(int(logits.argmax()))
    return tuple(words[1:])


def searched(model, features, beam):
    read, step = (EagerGraph(build(CONFIG, model), "cpu") for build in (programs.read, programs.step))
    return [found.result() for found in search_words(read, step, features, CONFIG, Search(beam, word_bonus=0.0))[0]]


@torch.no_grad()
def test_cached_and_uncached_decoding_give_the_same_words():
    model, features = lively(Autoregressive(CONFIG)), torch.randn(6, 101, 768)
    cached = [words for words, _ in searched(model, features, beam=1)]
    assert cached == [uncached_greedy(model, picture[None]) for picture in features]
    assert len(set(cached)) > 1


@torch.no_grad()
def test_beam_search_keeps_each_hypothesis_with_its_own_cache():
    model, features = lively(Autoregressive(CONFIG)), torch.randn(4, 101, 768)
    for picture, (words, mean_logp) in zip(features, searched(model, features, beam=3), strict=True):
        targets = [*words, END][: CONFIG.max_words + 1]
        logits = model.logits(model(picture[None], torch.tensor([[BLANK, *targets[:-1]]])))[0]
        assert mean_logp == pytest.approx(-F.cross_entropy(logits, torch.tensor(targets)).item(), abs=1e-4)
        assert words == searched(model, picture[None], beam=3)[0][0]


def test_the_one_pass_decoder_has_no_causal_mask():
    model, features = lively(OnePass(CONFIG)), torch.randn(1, 101, 768)
    first, second = (model(features, torch.tensor([10, 50, last]))[0, 0] for last in (80, 90))
    assert not torch.allclose(first, second)


@pytest.mark.parametrize("causal", [False, True])
def test_attention_in_training_matches_the_fused_kernel(causal):
    q, k, v = torch.randn(3, 2, 5, 8)
    torch.testing.assert_close(Attend(2)(q.clone().requires_grad_(), k, v, causal), Attend(2)(q, k, v, causal))


@pytest.mark.parametrize("style", ["modern", "published"])
def test_the_classifier_answers_from_its_decoder(style):
    config = replace(CONFIG, task="classify", backbone="none", model=replace(SIZE, encoder_layers=1, style=style))
    model, pixels = lively(ClassifierModel(config)), torch.randint(0, 256, (2, 32, 32, 3))
    few, many = (model(pixels, torch.tensor(query_positions(config.tokens, rate)))[0] for rate in (0.1, 0.5))
    assert not torch.allclose(few, many, atol=1e-4)
    F.cross_entropy(few, torch.tensor([0, 1])).backward()
    assert all(parameter.grad.any() for parameter in model.decoder.parameters())


@pytest.mark.parametrize("layers", [0, 2])
def test_a_vit_averages_each_picture_over_its_own_views(layers):
    config = replace(CONFIG, task="classify", backbone="none", model=replace(SIZE, encoder_layers=1, layers=layers))
    plain, averaging = (lively(ClassifierModel(replace(config, views=views))) for views in (1, 4))
    pixels, positions = torch.randint(0, 256, (3, 32, 32, 3)), torch.tensor([4, 20, 41])
    padded = torch.tensor(np.pad(pixels.numpy(), ((0, 0), (2, 2), (2, 2), (0, 0)), mode="reflect"))
    views = [pixels, padded.flip(2)[:, 4:, 4:], padded[:, 1:33, 1:33], padded.flip(2)[:, 3:35, 3:35]]
    each = torch.stack([plain(view, positions)[0] for view in views])
    assert not torch.allclose(each[0], each.mean(0), atol=1e-3)
    torch.testing.assert_close(averaging(pixels, positions)[0], each.mean(0), atol=1e-4, rtol=1e-4)


@torch.no_grad()
def test_our_siglip_matches_transformers_and_smoothing_changes_nothing():
    from transformers import SiglipVisionModel

    spec = BACKBONES["siglip-base-160"]
    pixels = torch.from_numpy(np.random.default_rng(0).integers(0, 256, (1, 160, 160, 3), np.uint8))
    reference = SiglipVisionModel.from_pretrained(spec.repo, revision=spec.revision)
    expected = reference(pixels.permute(0, 3, 1, 2) / 127.5 - 1, interpolate_pos_encoding=True)
    expected = torch.cat([expected.pooler_output[:, None], expected.last_hidden_state], dim=1)
    ours = programs.backbone("siglip-base-160").module
    torch.testing.assert_close(ours(pixels), expected, atol=5e-3, rtol=1e-3)
    smooth(ours)
    torch.testing.assert_close(ours(pixels), expected, atol=5e-3, rtol=1e-3)
