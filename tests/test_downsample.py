import numpy as np
import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st

from nar import OptionError, downsample
from nar.queries import query_positions


def interpolated(tokens, size):
    return F.interpolate(tokens.T[None], size=size, mode="nearest-exact")[0].T


@given(st.lists(st.integers(1, 600), min_size=1, max_size=5), st.floats(0.001, 1))
def test_each_sample_of_a_padded_batch_matches_torch_interpolate(lengths, rate):
    tokens = torch.arange(1.0, 1 + len(lengths) * max(lengths) * 2).reshape(len(lengths), -1, 2)
    kept, new_lengths = downsample(tokens, rate, torch.tensor(lengths))
    for i, length in enumerate(lengths):
        size = max(1, round(length * rate))
        assert new_lengths[i] == size
        assert torch.equal(kept[i, :size], interpolated(tokens[i, :length], size))
        assert not kept[i, size:].any()


@pytest.mark.parametrize("tokens", [64, 65, 100, 512])
def test_every_query_count_of_our_encoders_matches_torch(tokens):
    for size in range(1, tokens + 1):
        expected = interpolated(torch.arange(float(tokens))[:, None], size)[:, 0]
        assert query_positions(tokens, size / tokens).tolist() == expected.tolist()


def test_halves_round_to_even_and_skip_the_class_token():
    positions = query_positions(65, 0.5)
    assert (len(positions), positions[0]) == (32, 1)


def test_gradients_reach_only_the_kept_tokens():
    tokens = torch.ones(1, 4, 1, requires_grad=True)
    downsample(tokens, 0.5)[0].sum().backward()
    assert tokens.grad.flatten().tolist() == [0, 1, 0, 1]


@pytest.mark.parametrize("rate", [0, -0.1, 1.01, float("nan"), float("inf"), "0.2", True])
def test_a_bad_rate_is_refused(rate):
    with pytest.raises(OptionError, match="ds_rate"):
        downsample(np.zeros((1, 10)), rate)


@pytest.mark.parametrize("lengths", [[0], [11], [3, 3]])
def test_bad_lengths_are_refused(lengths):
    with pytest.raises(OptionError, match="lengths"):
        downsample(np.zeros((1, 10)), 0.5, lengths)
