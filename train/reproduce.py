"""Train every shipped model: `python train/reproduce.py DATA OUT`. Run it again to resume.

`docs/training.md` says what DATA holds. It needs the `label` extra. OUT/weights gets the files of `weights/`.
"""

import argparse
import shutil
from pathlib import Path

from derive import derive_for_captioner, derive_for_classifier

from nar.hub.weights import model_files
from nar.training.pipeline import train

# "None of these" has many pictures, to cover all that is not a class, but should not outweigh the classes' photos.
OVERRIDES = {"classifier": ["none_weight=0.2"]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--controls", action="store_true", help="also train the published models, which do not ship")
    parser.add_argument("--device", default="cpu")
    options = parser.parse_args()
    data, derived = options.data, options.out / "derived"
    if not (derived / "wide-train.parquet").exists():
        derive_for_captioner(data, derived)
    derive_for_classifier(data, derived)

    people = [*sorted(data.glob("coco-train*.parquet")), data / "flickr8k-train.parquet"]
    validation = [data / "coco-validation.parquet", data / "flickr8k-validation.parquet"]
    cifar = [data / "cifar10-train.parquet"]
    shipped = {
        "captioner": [*people, derived / "wide-train.parquet", *validation],
        "classifier": [derived / "classes-train.parquet"],
        "vit": cifar,
        "vit-twin": cifar,
    }
    controls = {"captioner-original": people + validation, "vit-original": cifar, "vit-original-twin": cifar}
    for recipe, files in (shipped | (controls if options.controls else {})).items():
        train(recipe, files, options.out / recipe, OVERRIDES.get(recipe, ()), device=options.device)
    for recipe in shipped:
        for name, path in model_files(options.out / recipe).items():
            target = options.out / "weights" / recipe / name
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, target)


if __name__ == "__main__":
    main()
