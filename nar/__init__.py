"""Image captioning and classification in one decoder pass."""

from nar.captioner import Captioner
from nar.classifier import NONE_OF_THESE, Classifier
from nar.errors import DataError, NarError, OptionError, PictureError, WeightsError
from nar.queries import downsample
from nar.results import Caption, Classification, Encoding, Frame, Outcome, Timings

__version__ = "0.1.0"
__all__ = [
    "NONE_OF_THESE",
    "Caption",
    "Captioner",
    "Classification",
    "Classifier",
    "DataError",
    "Encoding",
    "Frame",
    "NarError",
    "OptionError",
    "Outcome",
    "PictureError",
    "Timings",
    "WeightsError",
    "downsample",
]
