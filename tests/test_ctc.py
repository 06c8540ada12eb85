import math
from collections import defaultdict
from itertools import product

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st

from nar.config import Search
from nar.decoding.ctc import MISFIT, RARITY, beam_search, collapse, decode_frames, frames_needed, ranked_captions
from nar.decoding.ngram import NgramModel, count_ngrams, windows
from nar.decoding.repeats import repeats
from nar.decoding.vocabulary import BLANK, END, sentence, split_words
from nar.training.ctc_loss import ctc_loss

A, B, C = 3, 4, 5
CAPTIONS = [(A, B), (A, B), (A, B, C), (A, B, C), (A, C), (B, A, B, C, A)]


def ngram(min_count=1):
    return NgramModel(count_ngrams(CAPTIONS, 6, min_count), 6)


@pytest.mark.parametrize(
    ("path", "words"),
    [
        ([A, A, BLANK, B, B], [A, B]),
        ([A, BLANK, A], [A, A]),
        ([BLANK, BLANK], []),
        ([A, END, B], [A]),
        ([END, A], []),
    ],
)
def test_collapse_merges_repeats_drops_blanks_and_stops_at_end(path, words):
    assert collapse(path) == words


@pytest.mark.parametrize(
    ("words", "word", "expected"),
    [((A, B), C, False), ((A, B), A, False), ((A, B, C), B, True), ((B, A), A, True), ((B, A, C, B), A, True)],
)
def test_only_a_common_word_may_come_back_and_not_in_the_same_pair(words, word, expected):
    assert repeats(words, word, common=(A,)) == expected


def test_equal_neighbours_need_a_blank_between_them():
    assert frames_needed([A, A, B, END]) == 5


@given(st.lists(st.sampled_from([A, B, C]), max_size=6), st.sampled_from([1, 2]))
def test_ngram_probabilities_sum_to_one_after_any_words(words, min_count):
    model = ngram(min_count)
    context = model.start
    for word in words:
        context = model.score(context, word)[1]
    assert sum(math.exp(model.score(context, word)[0]) for word in range(1, 6)) == pytest.approx(1, abs=0.005)


def language_score(words, model, search):
    total, context = 0.0, model.start
    seen = {gram for caption in CAPTIONS for gram in windows((None, BLANK, *caption, END), 3)}
    total -= search.unseen_penalty * sum(gram not in seen for gram in windows((None, BLANK, *words, END), 3))
    for i, word in enumerate((*words, END)):
        logp, context = model.score(context, word)
        total += search.ngram_weight * logp - search.misfit_penalty * max(0, model.score(0, word)[0] - logp - MISFIT)
        if word != END:
            total -= search.ngram_weight * RARITY * model.score(0, word)[0]
            total += search.word_bonus - search.repeat_penalty * repeats(words[:i], word, search.common_words)
    return total


@given(st.integers(1, 5), st.integers(0, 10**6))
def test_a_wide_search_finds_what_brute_force_finds(frames, seed):
    tokens, model, search = (
        [BLANK, END, A, B],
        ngram(),
        Search(beam=1000, floor=0.0, repeat_penalty=1.0, unseen_penalty=0.4, misfit_penalty=0.7, common_words=(A,)),
    )
    table = np.random.default_rng(seed).dirichlet(np.ones(4), frames)
    totals, best_path = defaultdict(float), defaultdict(float)
    for picks in product(range(4), repeat=frames):
        words, probability = tuple(collapse([tokens[i] for i in picks])), table[range(frames), picks].prod()
        totals[words] += probability
        best_path[words] = max(best_path[words], probability)
    expected = max(totals, key=lambda words: math.log(totals[words]) + language_score(words, model, search))

    order = np.argsort(-table)
    top = np.array(tokens)[order].tolist(), (-np.sort(-table)).tolist()
    ranked = ranked_captions(*top, model, search, prune=0)
    assert next(iter(ranked)) == (*expected, END)
    scores = np.array([totals[words[:-1]] * math.exp(language_score(words[:-1], model, search)) for words in ranked])
    assert np.array(list(ranked.values())) / max(ranked.values()) == pytest.approx(scores / scores.max())
    path = beam_search(*top, model, search, prune=0)
    assert tuple(collapse(path)) == expected
    assert table[range(frames), [tokens.index(token) for token in path]].prod() == pytest.approx(best_path[expected])


def test_the_search_overrules_an_unlikely_sequence_and_beam_1_does_not():
    frames = [[A, B], [C, B], [C, BLANK], [END, BLANK]], [[0.99, 0.01], [0.52, 0.48], [0.99, 0.01], [0.99, 0.01]]
    assert decode_frames(*frames, ngram(), Search(beam=1)) == [A, C, C, END]
    assert decode_frames(*frames, ngram(), Search(word_bonus=0.5, ngram_weight=1.0)) == [A, B, C, END]


def test_the_search_drops_a_word_that_misfits_even_if_one_caption_has_it():
    model = NgramModel(count_ngrams([(A, B, C)] * 200 + [(A, C)], 6, 1), 6)
    frames = [[A, BLANK], [BLANK, B], [C, BLANK], [END, BLANK]], [[0.99, 0.01], [0.9, 0.1], [0.99, 0.01], [0.99, 0.01]]
    for penalty, expected in ((0.0, [A, C]), (2.0, [A, B, C])):
        search = Search(ngram_weight=0.0, word_bonus=0.0, misfit_penalty=penalty)
        assert collapse(decode_frames(*frames, model, search)) == expected


def test_the_fast_loss_has_the_value_and_gradient_of_the_full_one():
    torch.manual_seed(0)
    logits, targets = (3 * torch.randn(3, 9, 40)).requires_grad_(), [(7, 7, 9, END), (END,), (5, 6, 5, 30, END)]
    flat = torch.tensor([token for target in targets for token in target])
    full = F.ctc_loss(logits.log_softmax(-1).transpose(0, 1), flat, [9] * 3, [4, 1, 5], reduction="none")
    fast = ctc_loss(logits, targets)
    torch.testing.assert_close(fast, full)
    gradients = [torch.autograd.grad(loss.sum(), logits)[0] for loss in (fast, full)]
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-4)


def test_a_sample_can_have_several_targets():
    logits, targets = torch.randn(2, 9, 40), [(7, 7, END), (END,), (5, 6, 5, 30, END), (8, END), (9, END), (7, END)]
    torch.testing.assert_close(ctc_loss(logits, targets), ctc_loss(logits.repeat_interleave(3, 0), targets))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("A  dog 's\nT-shirt .", "A dog's t-shirt"),
        ("Un cafe\u0301 à l\u2019été", "Un café à l'été"),
        ("猫がソファーで寝ている。", "猫がソファーで寝ている"),
        ("एक बिल्ली", "एक बिल्ली"),
        ("Кошка весит 3.5 кг", "Кошка весит 3.5 кг"),
    ],
)
def test_text_survives_being_split_and_joined(text, expected):
    assert sentence(split_words(text)) == expected


def test_text_without_spaces_is_split_into_characters():
    assert split_words("猫がいる") == ["猫", "が", "い", "る"]
