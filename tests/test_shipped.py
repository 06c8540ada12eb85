"""The shipped weights, through the public API."""

import dataclasses
import itertools
import os

import numpy as np
import pytest
import torch
from conftest import ROOT, python
from PIL import Image

import nar
from nar.decoding.vocabulary import SPECIAL, split_words
from nar.evaluation.fluency import is_broken
from nar.page.examples import ASSETS, EXAMPLES

SUBJECTS = {
    "cat": {"cat"},
    "coffee": {"coffee", "cup"},
    "flower": {"flower"},
    "photographer": {"man"},
}


@pytest.mark.parametrize("decoder", ["one-pass", "autoregressive"])
@pytest.mark.parametrize("name", SUBJECTS)
def test_captions_name_the_subject(captioner, name, decoder):
    text = captioner.caption(ASSETS / f"{name}.jpg", decoder=decoder).text
    assert SUBJECTS[name] & set(split_words(text))
    assert text[0].isupper() and not is_broken(split_words(text))


@pytest.mark.parametrize(("ds_rate", "queries"), [(0.001, 1), (0.08, 8), (None, 20), (0.25, 25), (1, 100)])
def test_there_is_a_frame_for_each_query_and_they_spell_the_caption(captioner, cat, ds_rate, queries):
    caption = captioner.caption(cat, ds_rate)
    assert len(caption.frames) == queries
    merged = [token for token, _ in itertools.groupby(frame.token for frame in caption.frames) if token != SPECIAL[0]]
    assert list(itertools.takewhile(lambda token: token != "<end>", merged)) == split_words(caption.text)
    assert "cat" in split_words(caption.text)


def test_without_the_search_no_frame_is_overruled(captioner):
    encodings = [captioner.encode(path) for path in EXAMPLES]
    assert not any(frame.overruled for e in encodings for frame in captioner.caption(e, beam=1).frames)
    assert any(frame.overruled for e in encodings for frame in captioner.caption(e).frames)


def test_results_are_frozen(captioner, cat):
    with pytest.raises(dataclasses.FrozenInstanceError):
        captioner.caption(cat).text = "A dog"


def test_paths_bytes_images_and_arrays_give_one_caption(captioner, cat):
    forms = [cat, str(cat), cat.read_bytes(), Image.open(cat), np.asarray(Image.open(cat))]
    assert len({captioner.caption(form).frames for form in forms}) == 1


def test_a_caption_depends_on_neither_neighbours_nor_order_nor_threads(captioner):
    alone = {path: captioner.caption(path).frames for path in EXAMPLES}
    for paths, threads in ((EXAMPLES, 1), (EXAMPLES[::-1], 4)):
        assert {o.source: o.result.frames for o in captioner.caption_many(paths, threads=threads)} == alone


def test_caption_many_is_lazy_and_goes_on_after_a_bad_picture(captioner, cat):
    first, second = itertools.islice(captioner.caption_many(itertools.chain([b"junk"], itertools.repeat(cat))), 2)
    assert first.result is None and "not a JPEG" in first.error
    assert second.error is None and "cat" in second.result.text


@pytest.mark.parametrize(("name", "label"), [("cat", "cat"), ("horse", "horse"), ("coffee", nar.NONE_OF_THESE)])
def test_the_classifier_names_its_classes_and_declines_others(classifier, name, label):
    result = classifier.classify(ASSETS / f"{name}.jpg")
    assert result.label == label
    assert sum(result.probabilities.values()) == pytest.approx(1)


def test_the_classifier_reuses_the_captioners_encoding_and_the_vit_refuses_it(captioner, classifier, cat):
    encoding = captioner.encode(cat)
    assert classifier.classify(encoding).probabilities == classifier.classify(cat).probabilities
    with pytest.raises(nar.OptionError, match="another encoder"):
        nar.Classifier.load("vit").classify(encoding)


@pytest.mark.parametrize(
    "device",
    ["cpu-float32", pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU"))],
)
def test_the_exported_captioner_agrees_with_pytorch(captioner, device):
    reference = nar.Captioner.load(device=device)
    same_frames, same_first_words = [], []
    for path in EXAMPLES:
        served, exact = captioner.encode(path), reference.encode(path)
        assert np.corrcoef(served.features.ravel(), exact.features.ravel())[0, 1] > 0.85
        ours, theirs = (model.caption(served, 0.3, beam=1).frames for model in (captioner, reference))
        same_frames += [a.token == b.token for a, b in zip(ours, theirs, strict=True)]
        np.testing.assert_allclose(captioner.attention(served), reference.attention(served), atol=0.03)
        ours, theirs = (model.caption(served, decoder="autoregressive").text for model in (captioner, reference))
        same_first_words.append(ours.split()[:4] == theirs.split()[:4])
    assert np.mean(same_frames) > 0.85 and np.mean(same_first_words) >= 0.75
    batched = [outcome.result.text for outcome in reference.caption_many(EXAMPLES)]
    assert batched == [reference.caption(path).text for path in EXAMPLES]


@pytest.mark.parametrize("name", ["vit", "vit-twin"])
def test_the_exported_small_vits_agree_with_pytorch(name, cat):
    served, exact = (nar.Classifier.load(name, device).classify(cat) for device in ("cpu", "cpu-float32"))
    assert served.probabilities == pytest.approx(exact.probabilities, abs=0.06)


def test_once_prepared_inference_is_offline_and_imports_neither_torch_nor_gradio(captioner, classifier, cat):
    captioner.prepare(), classifier.prepare()
    script = (
        "import sys; from nar.cli.main import main\n"
        "for options in (['caption'], ['caption', '--decoder', 'autoregressive'], ['classify']):\n"
        "    assert main([*options, sys.argv[1]]) == 0\n"
        "print({'torch', 'gradio', 'huggingface_hub'} & set(sys.modules))"
    )
    assert python("-c", script, cat, env=os.environ | {"HF_HUB_OFFLINE": "1"}).splitlines()[-1] == "set()"


def test_shipped_files_are_under_25_mb():
    sizes = [path.stat().st_size for path in (ROOT / "weights").rglob("*.safetensors")]
    assert len(sizes) == 5 and max(sizes) < 25e6
