"""Training a captioner: teacher, reward, distillation, student, its own reward, and the searches' settings."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import nn

from nar.checkpoint import CONFIG, Checkpoint, load_checkpoint, read_config, save_checkpoint, shipped_weights
from nar.config import AUTOREGRESSIVE, ONE_PASS, Config, Search
from nar.data.problems import describe
from nar.decoding.ctc import frames_needed
from nar.decoding.ngram import NgramModel, count_ngrams
from nar.decoding.vocabulary import SPECIAL, Vocabulary
from nar.errors import DataError, WeightsError
from nar.models.build import arrays_of, build_model
from nar.models.captioners import Autoregressive, CaptionModel, OnePass
from nar.queries import query_positions
from nar.training.corpus import Corpus
from nar.training.distil import Distiller
from nar.training.inputs import Inputs
from nar.training.loop import fit
from nar.training.reward import Reward
from nar.training.risk import Risk
from nar.training.run import Run
from nar.training.student import Align, FromPeople, FromTeacher, all_frames, captions_of
from nar.training.teacher import NextWord, Searcher
from nar.training.tuning import AUTOREGRESSIVE_GRID, ONE_PASS_GRID, tune
from nar.training.wording import Wording

FEW_CAPTIONS = 5000  # With fewer, every word counts, and so does every n-gram.


def starting_point(weights: str) -> tuple[Checkpoint, Checkpoint]:
    """The one-pass model and its twin."""
    one_pass = load_checkpoint(shipped_weights(weights) if weights == "captioner" else weights, "caption")
    if not (one_pass.folder / AUTOREGRESSIVE).is_dir():
        raise WeightsError(f"{weights} cannot be fine-tuned: it has no autoregressive twin")
    return one_pass, load_checkpoint(one_pass.folder / AUTOREGRESSIVE, "caption")


def train_captioner(run: Run, train_inputs: Inputs, validation_inputs: Inputs) -> None:
    recipe = run.recipe
    start = starting_point(recipe.start_from) if recipe.start_from else None
    texts = [text for example in train_inputs.examples for text in example.captions]
    few = len(texts) < FEW_CAPTIONS
    vocabulary = Vocabulary(start[0].config.outputs if start else SPECIAL).extended(
        texts, 1 if few else recipe.min_word_count
    )
    train, validation = Corpus(train_inputs, vocabulary), Corpus(validation_inputs, vocabulary)
    wording = Wording(train)
    config = _configure(run, train, replace(recipe.search, common_words=wording.common))
    twin_search = Search(beam=3, ngram_weight=0.0, word_bonus=0.0, repeat_penalty=3.0, common_words=wording.common)
    twin_config = replace(config, decoder=AUTOREGRESSIVE, search=twin_search)

    torch.manual_seed(recipe.seed)
    teacher, student = Autoregressive(twin_config), OnePass(config)
    for model in (teacher, student):
        model.adapter.standardise_by(train_inputs.sample().cpu())
    if start:
        _inherit(student, build_model(start[0].config, start[0].tensors))
        _inherit(teacher, build_model(start[1].config, start[1].tensors))

    sentences = [caption for _, caption in train.pairs(config.max_words)]
    align: Callable[..., Align] = FromPeople
    if recipe.teacher.epochs:
        distiller = Distiller(_train_twin(run, teacher, twin_config, train, validation, wording), wording)
        targets = distiller.saved_targets(run, "targets", train_inputs)
        validation_targets = distiller.saved_targets(run, "validation-targets", validation_inputs)
        align = partial(FromTeacher, distiller=distiller, targets=targets, validation_targets=validation_targets)
        sentences += [targets.caption(picture) for picture in range(len(train_inputs))]
        if not start:
            _inherit(student, teacher)

    counted = count_ngrams(sentences, len(config.outputs), 1 if few else recipe.min_ngram_count)
    ngram = NgramModel(counted, len(config.outputs))
    fit(run, "student", align(student, config, recipe, train, validation, ngram))
    if recipe.student_reward.epochs:
        fit(run, "student_reward", Risk(student, config, recipe, train, validation, ngram, wording))
    if recipe.tune_search:
        captions = partial(captions_of, all_frames(student, config, validation_inputs), ngram)
        config = replace(config, search=tune(config.search, ONE_PASS_GRID, captions, wording, validation))
    if run.team.leads:
        save_checkpoint(run.out, config, arrays_of(student) | counted)


def _train_twin(
    run: Run, model: Autoregressive, config: Config, train: Corpus, validation: Corpus, wording: Wording
) -> Searcher:
    recipe, folder = run.recipe, run.out / AUTOREGRESSIVE
    fit(run, "teacher", NextWord(model, config, recipe, train, validation))
    if recipe.reward.epochs:
        fit(run, "reward", Reward(model, config, recipe, train, validation))
    tuned = (folder / CONFIG).exists()
    run.team.wait()
    if tuned:
        config = replace(config, search=read_config(folder).search)
    elif recipe.tune_search:
        captions = partial(Searcher(model, config, run.team).captions, validation.inputs)
        config = replace(config, search=tune(config.search, AUTOREGRESSIVE_GRID, captions, wording, validation))
    if run.team.leads:
        save_checkpoint(folder, config, arrays_of(model))
    return Searcher(model, config, run.team)


def _configure(run: Run, train: Corpus, search: Search) -> Config:
    """Fit the default rate and the longest caption to the data, and name the captions that stay too long."""
    recipe = run.recipe
    config = Config(
        decoder=ONE_PASS, backbone=recipe.backbone, model=recipe.model, ds_rate=recipe.ds_rate, search=search
    )
    needs = [
        (example.name, frames_needed(caption) + 1)
        for example, captions in zip(train.inputs.examples, train.captions, strict=True)
        for caption in captions
    ]
    most, nearly_all = np.percentile([need for _, need in needs], [90, 99])
    config = replace(
        config, outputs=train.vocabulary.words, max_words=min(max(24, math.ceil(nearly_all)), config.tokens - 1)
    )
    if recipe.vary_rate and most > len(query_positions(config.tokens, config.ds_rate)):
        config = replace(config, ds_rate=min(1.0, math.ceil(1.2 * most) / config.tokens))
        run.say(f"The captions are long, so the default ds_rate becomes {config.ds_rate:g}.")
    frames = len(query_positions(config.tokens, config.ds_rate))
    run.say(f"{len(needs):,} captions, {len(config.outputs):,} words, {frames} frames by default.")
    if too_long := [name for name, need in needs if need > frames]:
        fate = f"the teacher learns those of up to {config.max_words} words" if recipe.teacher.epochs else "left out"
        run.say(describe(f"captions too long for {frames} frames ({fate})", too_long))
    if not train.pairs(config.max_words):
        raise DataError(
            f"every caption is longer than {config.max_words} words, the most that this backbone's frames hold"
        )
    return config


@torch.no_grad()
def _inherit(model: CaptionModel, source: nn.Module) -> None:
    """Copy the tensors that both models have. The rows of new words start as an average word."""
    state: dict[str, Any] = model.state_dict()
    for name, tensor in source.state_dict().items():
        if name in state:
            state[name][len(tensor) :] += tensor.mean(0).cpu()
            state[name][: len(tensor)] = tensor
