"""Training a classifier, from pixels or on the frozen backbone, and calibrating its probabilities."""

from dataclasses import replace

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from nar.calibration import calibrate
from nar.checkpoint import save_checkpoint
from nar.classifier import NONE_OF_THESE
from nar.config import NO_BACKBONE, VIEWS, Config
from nar.errors import DataError
from nar.models.adapter import Adapter
from nar.models.build import arrays_of
from nar.models.classifiers import ClassifierModel
from nar.queries import query_positions
from nar.training.augment import augment
from nar.training.inputs import Inputs
from nar.training.loop import Objective, fit
from nar.training.rates import draw_positions
from nar.training.recipe import Recipe
from nar.training.run import Run
from nar.training.shared_norm import share_batch_norms


class Classify(Objective):
    score_name = "accuracy"
    model: ClassifierModel

    def __init__(
        self, model: ClassifierModel, config: Config, recipe: Recipe, train: Inputs, validation: Inputs
    ) -> None:
        self.model, self.config, self.recipe, self.train, self.validation = model, config, recipe, train, validation
        ids = {name: i for i, name in enumerate(config.outputs)}
        self.labels, self.validation_labels = (
            inputs.team.tensor(np.array([ids[example.label or ""] for example in inputs.examples]))
            for inputs in (train, validation)
        )
        self.weights = train.team.tensor(
            np.array([recipe.none_weight if name == NONE_OF_THESE else 1.0 for name in ids])
        )
        self.items = len(train)

    def loss(self, batch: np.ndarray, random: np.random.Generator, share: slice) -> Tensor:
        positions, tensor = draw_positions(self.config, random, self.recipe.vary_rate), self.train.team.tensor
        if isinstance(self.model.encoder, Adapter):
            features = self.train.thinned(
                batch, self.recipe.seen_tokens, random, share, self.model.encoder.mean[0], positions
            )
            memory = self.model.encoder(features)
            logits, _ = self.model.decode(memory[:, -len(positions) :], memory[:, : -len(positions)])
        else:
            pixels = self.train.table[self.train.rows[batch]]
            logits, _ = self.model(
                tensor((augment(pixels, random) if self.recipe.augment else pixels)[share]), tensor(positions)
            )
        labels, smoothing = self.labels[tensor(batch[share])], self.recipe.classifier.label_smoothing
        losses = F.cross_entropy(logits, labels, reduction="none", label_smoothing=smoothing)
        return (losses * self.weights[labels]).sum() / len(batch)

    @torch.no_grad()
    def validation_logits(self) -> Tensor:
        positions = self.validation.team.tensor(query_positions(self.config.tokens, self.config.ds_rate))
        return torch.cat(
            [self.model(self.validation.whole(pictures), positions)[0] for pictures in self.validation.chunks()]
        ).float()

    def validate(self) -> dict[str, float]:
        logits, labels = self.validation_logits(), self.validation_labels
        return {
            "validation_loss": F.cross_entropy(logits, labels).item(),
            "accuracy": 100 * (logits.argmax(1) == labels).float().mean().item(),
        }


def train_classifier(run: Run, train: Inputs, validation: Inputs) -> None:
    recipe = run.recipe
    classes = tuple(sorted({example.label or "" for example in train.examples}))
    if len(classes) < 2:
        raise DataError(f"a classifier needs at least two classes, and the data has only '{classes[0]}'")
    if unknown := {example.label or "" for example in validation.examples} - set(classes):
        raise DataError(f"these classes have validation pictures but none to train on: {', '.join(sorted(unknown))}")
    run.say(f"{len(classes)} classes: {', '.join(classes[:20])}{', ...' * (len(classes) > 20)}")
    config = Config(
        task="classify",
        backbone=recipe.backbone,
        model=recipe.model,
        ds_rate=recipe.ds_rate,
        views=len(VIEWS) if recipe.backbone == NO_BACKBONE and recipe.augment else 1,
        outputs=classes,
    )
    torch.manual_seed(recipe.seed)
    model = ClassifierModel(config)
    if isinstance(model.encoder, Adapter):
        model.encoder.standardise_by(train.sample().cpu())
    if run.team.size > 1:
        share_batch_norms(model)
    objective = Classify(model, config, recipe, train, validation)
    fit(run, "classifier", objective)
    temperature, floor = calibrate(
        objective.validation_logits().cpu().numpy(), objective.validation_labels.cpu().numpy()
    )
    if run.team.leads:
        save_checkpoint(run.out, replace(config, temperature=temperature, probability_floor=floor), arrays_of(model))
