"""The example pictures and their credits. All but two come with scikit-image; those come with scikit-learn."""

from pathlib import Path

ASSETS = Path(__file__).parent / "assets"
CREDITS = {
    "coffee": "Rachel Michetti, CC0",
    "cat": "Stefan van der Walt, CC0",
    "photographer": "Lav Varshney, CC0",
    "flower": "flickr.com/photos/vultilion, CC BY 2.0",
    "astronaut": "NASA, public domain",
    "palace": "flickr.com/photos/danielbuechele, CC BY 2.0",
    "horse": "Andreas Preuss, CC0",
    "rocket": "SpaceX, public domain",
}
EXAMPLES = [ASSETS / f"{name}.jpg" for name in CREDITS]
