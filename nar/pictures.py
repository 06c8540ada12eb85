"""The one picture loader: whatever people have becomes upright, opaque, 8-bit sRGB."""

import base64
import io
import os
import stat
import warnings
from functools import lru_cache
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pi_heif
from PIL import Image, ImageCms, ImageOps

from nar.backbones import PATCH
from nar.errors import PictureError, first_line

Source: TypeAlias = str | os.PathLike[str] | bytes | Image.Image | np.ndarray

MAX_BYTES = 200_000_000
MAX_PIXELS = 260_000_000
FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "GIF", "TIFF", "BMP")
SUFFIXES = frozenset(".jpg .jpeg .jpe .jfif .png .apng .webp .avif .heic .heif .hif .gif .tif .tiff .bmp".split())
LARGE = 2_000_000  # Pictures with more pixels are reduced while they load...
REDUCED = 320  # ...to sides no shorter than this, twice what the backbone sees.
MAX_ZOOM = 2.5

pi_heif.register_heif_opener()
# Pillow's own limit, which holds for the whole process, would refuse a 200-megapixel phone photo.
if Image.MAX_IMAGE_PIXELS is not None:
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)
warnings.filterwarnings("ignore", f".*limit of {MAX_PIXELS} pixels", Image.DecompressionBombWarning)
TOO_MANY_PIXELS = f"the picture has more than {MAX_PIXELS // 10**6} megapixels"


def load_picture(source: Source) -> Image.Image:
    """Read a path, encoded bytes, a Pillow image or an array. An animation gives its first frame."""
    try:
        if isinstance(source, np.ndarray):
            return _clean(_from_array(source))
        if isinstance(source, Image.Image):
            _check_size(source)
            return _clean(ImageOps.exif_transpose(source))
        with Image.open(_checked_file(source), formats=FORMATS) as image:
            _check_size(image)
            if image.width * image.height > LARGE and image.format in ("JPEG", "MPO"):
                image.draft(None, (REDUCED, REDUCED))
            ImageOps.exif_transpose(image, in_place=True)
            return _clean(image)
    except PictureError:
        raise
    except Image.DecompressionBombError:
        raise PictureError(TOO_MANY_PIXELS) from None
    except Image.UnidentifiedImageError:
        raise PictureError("not a JPEG, PNG, WebP, AVIF, HEIC, GIF, TIFF or BMP picture") from None
    except MemoryError:
        raise PictureError("there is not enough memory to decode the picture") from None
    except Exception as error:  # Pillow's decoders raise almost any type on a damaged file.
        reason = getattr(error, "strerror", None) or f"the picture is damaged ({first_line(error)})"
        raise PictureError(reason[0].lower() + reason[1:]) from error


def squeeze(picture: Image.Image, size: int) -> np.ndarray:
    """The whole picture as a square: (size, size, 3) uint8.

    The backbone knows a thumbnail better small than blurred, so a side grows only so far, and the rest is grey.
    """
    width, height = (min(size, round(MAX_ZOOM * side)) for side in picture.size)
    square = Image.new("RGB", (size, size), "gray")
    corner = ((size - width) // 2 // PATCH * PATCH, (size - height) // 2 // PATCH * PATCH)
    square.paste(picture.resize((width, height), Image.Resampling.BICUBIC), corner)
    return np.asarray(square)


def data_url(picture: Image.Image, longest_side: int, form: str = "JPEG") -> str:
    """A small copy, to go inside HTML."""
    small, file = picture.copy(), io.BytesIO()
    small.thumbnail((longest_side, longest_side))
    small.save(file, form, quality=85)
    return f"data:image/{form.lower()};base64,{base64.b64encode(file.getvalue()).decode()}"


def _checked_file(source: object) -> Path | io.BytesIO:
    file: Path | io.BytesIO
    if isinstance(source, bytes | bytearray | memoryview):
        file, size = io.BytesIO(source), len(source)
    elif isinstance(source, str | os.PathLike):
        file = Path(source)
        status = file.stat()
        if not stat.S_ISREG(status.st_mode):
            raise PictureError(
                "a folder that cannot be listed" if stat.S_ISDIR(status.st_mode) else "not a regular file"
            )
        size = status.st_size
    else:
        raise PictureError(f"expected a path, bytes, a Pillow image or an array, not {type(source).__name__}")
    if size == 0:
        raise PictureError("the file is empty")
    if size > MAX_BYTES:
        raise PictureError(f"the file is larger than {MAX_BYTES // 10**6} MB")
    return file


def _check_size(image: Image.Image) -> None:
    if image.width * image.height > MAX_PIXELS:
        raise PictureError(TOO_MANY_PIXELS)
    if 0 in image.size:
        raise PictureError("the picture has no pixels")


def _from_array(array: np.ndarray) -> Image.Image:
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    if array.size == 0 or not (array.ndim == 2 or (array.ndim == 3 and array.shape[2] <= 4)):
        raise PictureError(f"expected an array of (height, width) or (height, width, 1 to 4), not {array.shape}")
    if array.shape[0] * array.shape[1] > MAX_PIXELS:
        raise PictureError(TOO_MANY_PIXELS)
    return Image.fromarray(_to_8_bits(array))


def _to_8_bits(values: np.ndarray) -> np.ndarray:
    """White is 65,535 in 16 bits. Other types get the smallest of 1 (floats only), 255 and 65,535 that fits."""
    if values.dtype == np.uint8:
        return values
    low, high = float(values.min()), float(values.max())
    if not (low > -0.01 and high <= 65535):
        raise PictureError(f"pixel values must lie in 0 to 1, 0 to 255 or 0 to 65535, not {low:g} to {high:g}")
    deep = high >= 256 or (values.dtype.kind, values.itemsize) == ("u", 2)
    white = 65535 if deep else 1 if high < 1.5 and values.dtype.kind in "fb" else 255
    scaled = values.astype(np.float32)
    scaled *= 255 / white
    return scaled.round(out=scaled).clip(0, 255, out=scaled).astype(np.uint8)


def _clean(image: Image.Image) -> Image.Image:
    profile = image.info.get("icc_profile")
    if image.mode.startswith(("I", "F")):
        values = np.asarray(image)
        clear = image.info.get("transparency")
        grey = _to_8_bits(values)
        image = Image.fromarray(grey if clear is None else np.where(values == clear, np.uint8(255), grey))
    if image.has_transparency_data:
        image = _reduce(image if image.mode == "RGBA" else image.convert("RGBA"))
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image)
    if image.mode not in ("RGB", "L", "CMYK"):
        image = image.convert("RGB")
    image = _reduce(image)
    transform = _to_srgb(profile, image.mode) if profile else None
    clean = transform.apply(image) if transform else image.convert("RGB")
    clean.info = {}
    return clean


def _reduce(image: Image.Image) -> Image.Image:
    if image.width * image.height <= LARGE:
        return image
    return image.reduce(max(1, min(image.size) // REDUCED, max(image.size) // 4096))


@lru_cache(maxsize=8)
def _to_srgb(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """None where the colours need no change, or where viewers too would ignore a broken profile."""
    try:
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        if mode == "L" or "sRGB" in ImageCms.getProfileDescription(source):
            return None
        return ImageCms.buildTransform(source, ImageCms.createProfile("sRGB"), mode, "RGB")
    except (OSError, ImageCms.PyCMSError):
        return None
