"""The frozen image encoders that a checkpoint can name, and where their weights come from."""

from dataclasses import dataclass
from pathlib import Path

from nar.errors import WeightsError, first_line

PATCH = 16  # The side of the square of pixels that makes one of SigLIP's tokens.


@dataclass(frozen=True)
class BackboneSpec:
    repo: str
    revision: str
    size: int  # The side of the square picture that goes in.
    tokens: int  # N. The output has one more row, the pooled vector, which comes first.
    width: int
    grid: int  # The side of the patch grid; 0 where tokens are not patches.

    def download(self, filename: str = "model.safetensors") -> Path:
        from huggingface_hub import hf_hub_download

        try:
            return Path(hf_hub_download(self.repo, filename, revision=self.revision))
        except Exception as error:  # The Hub client passes on errors of its HTTP library and of the disk.
            raise WeightsError(
                f"could not download {self.repo} from huggingface.co ({first_line(error)}). "
                "Check the connection and the free disk space, then run the command again."
            ) from error


BACKBONES = {
    "siglip-base-160": BackboneSpec(
        "google/siglip-base-patch16-224", "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed", 160, 100, 768, 10
    ),
    "resnet50-stage2": BackboneSpec(
        "timm/resnet50.a1_in1k", "767268603ca0cb0bfe326fa87277f19c419566ef", 224, 512, 784, 0
    ),
}
