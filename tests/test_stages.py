"""The parts of the captioner's training stages, on made-up features."""

import numpy as np
import pytest
import torch

from nar.config import Architecture, Config
from nar.data.examples import Example
from nar.decoding.ngram import NgramModel, count_ngrams
from nar.decoding.vocabulary import END, SPECIAL, Vocabulary
from nar.models.captioners import OnePass
from nar.training.corpus import Corpus
from nar.training.inputs import BLEND, Inputs
from nar.training.judge import Judge
from nar.training.recipe import Recipe
from nar.training.risk import Risk
from nar.training.student import FromPeople
from nar.training.team import Team
from nar.training.wording import Wording

TEXTS = ["a dog runs on the grass", "a cat sits on the bed", "two birds fly over water"]
EVERY, MEAN = slice(None), torch.zeros(768)


@pytest.fixture(scope="module")
def corpus():
    """Picture i is of kind i % 3, and each of its tokens starts with i."""
    random = np.random.default_rng(0)
    table = random.normal(size=(3, 101, 768))[np.arange(30) % 3] + 0.1 * random.normal(size=(30, 101, 768))
    table[:, 1:, 0] = np.arange(30)[:, None]
    examples = [Example(str(i), b"", (TEXTS[i % 3],)) for i in range(30)]
    inputs = Inputs(examples, table.astype(np.float16), np.arange(30), Team(torch.device("cpu"), bfloat16=False))
    return Corpus(inputs, Vocabulary(SPECIAL).extended(TEXTS, 1))


def test_a_partner_is_a_picture_of_the_same_kind(corpus):
    pictures = np.arange(6)
    partners = corpus.inputs.similar(pictures, np.arange(6, 30), np.random.default_rng(0), MEAN)
    assert (partners >= 6).all() and np.array_equal(partners % 3, pictures % 3)


def test_a_blend_takes_the_smaller_share_from_the_partner(corpus):
    blends = corpus.inputs.thinned(np.full(50, 1), 0, np.random.default_rng(0), EVERY, MEAN, partners=np.full(50, 2))
    assert set(blends[:, 1:, 0].flatten().tolist()) == {1, 2}
    assert (blends[:, 1:, 0] == 2).float().mean().item() == pytest.approx(np.mean(BLEND), abs=0.05)
    own, partner = torch.cosine_similarity(blends[:, :1, :], corpus.inputs.whole(np.array([1, 2]))[:, 0], -1).mean(0)
    assert own > partner > 0.2


def test_a_blend_of_average_pictures_is_the_average(corpus):
    mean, same = corpus.inputs.whole(np.array([1]))[0, 0], np.array([1])
    assert torch.equal(corpus.inputs.thinned(same, 0, np.random.default_rng(0), EVERY, mean, partners=same)[0, 0], mean)


def test_only_a_sound_and_finished_caption_earns_a_reward(corpus):
    texts = ["a dog runs on the grass", "a dog runs", "a dog runs on the", "a dog dog runs"]
    captions = [(*corpus.vocabulary.encode(text), END) for text in texts]
    whole, short, *faulty = Judge(corpus).rewards([*captions, captions[0][:-1]], 0)
    assert whole > short > 0 and faulty == [0, 0, 0]


def test_wording_knows_odd_runs_and_natural_endings(corpus):
    wording, encode = Wording(corpus), corpus.vocabulary.encode
    assert wording.is_odd(encode("a dog on the bed")) and not wording.is_odd(encode("a dog runs on the bed"))
    assert wording.ends_naturally(encode("a cat sits on the grass")) and not wording.ends_naturally(encode("a cat"))


def test_minimum_risk_training_raises_the_reward_of_a_half_trained_student(corpus):
    torch.manual_seed(0)
    config = Config(model=Architecture(width=32, hidden=32, layers=1), outputs=corpus.vocabulary.words)
    size = len(config.outputs)
    ngram = NgramModel(count_ngrams([caption for (caption,) in corpus.captions], size, 1), size)
    parts = (OnePass(config), config, Recipe(vary_rate=False), corpus, corpus, ngram)

    def losses(stage, steps, rate):
        optimiser, values = torch.optim.Adam(stage.model.parameters(), rate), []
        for _ in range(steps):
            loss = stage.loss(np.arange(6), np.random.default_rng(0), EVERY)
            optimiser.zero_grad(), loss.backward(), optimiser.step()
            values.append(loss.item())
        return values

    losses(FromPeople(*parts), 15, 1e-2)
    first, *_, last = losses(Risk(*parts, Wording(corpus)), 15, 3e-3)
    assert last < first - 1
