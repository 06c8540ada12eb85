import io
import os
import struct
import zlib

import numpy as np
import pytest
from conftest import ROOT
from PIL import Image, ImageOps

from nar import PictureError, pictures
from nar.page.examples import ASSETS
from nar.pictures import load_picture, squeeze

CLEAN = Image.open(ASSETS / "cat.jpg").resize((90, 60))
ODD = ROOT.parent / "shared" / "data" / "odd-images"


def saved(image, form, **options):
    file = io.BytesIO()
    image.save(file, form, **options)
    return file.getvalue()


def distance(source, expected):
    return np.abs(np.asarray(load_picture(source), float) - np.asarray(expected.convert("RGB"))).mean()


@pytest.mark.parametrize("form", ["JPEG", "PNG", "WEBP", "AVIF", "GIF", "TIFF", "BMP"])
def test_every_format_loads_whatever_its_extension(tmp_path, form):
    (tmp_path / "picture.xyz").write_bytes(saved(CLEAN, form, quality=95) if form != "TIFF" else saved(CLEAN, form))
    assert distance(tmp_path / "picture.xyz", CLEAN) < 4


@pytest.mark.parametrize("form", ["PNG", "TIFF", "WEBP"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_rotation_is_undone(orientation, form):
    exif, undo = Image.Exif(), CLEAN.copy()
    exif[0x0112], undo.getexif()[0x0112] = orientation, {6: 8, 8: 6}.get(orientation, orientation)
    data = saved(ImageOps.exif_transpose(undo), form, exif=exif, lossless=True)
    assert distance(data, CLEAN) == distance(Image.open(io.BytesIO(data)), CLEAN) == 0


@pytest.mark.parametrize(("mode", "form"), [("RGBA", "PNG"), ("LA", "PNG"), ("RGBA", "GIF"), ("RGBA", "TIFF")])
def test_transparency_becomes_white(mode, form):
    image = Image.new("RGBA", (4, 4), (0, 0, 0, 0))
    image.putpixel((0, 0), (0, 0, 0, 255))
    loaded = load_picture(saved(image.convert(mode), form))
    assert (loaded.getpixel((0, 0)), loaded.getpixel((3, 3))) == ((0, 0, 0), (255, 255, 255))


def test_deep_and_odd_modes_match_their_8_bit_twins():
    grey = np.asarray(CLEAN.convert("L"))
    for deep, form in ((grey.astype(np.uint16) * 257, "PNG"), (grey.astype(np.float32) / 255, "TIFF")):
        assert distance(saved(Image.fromarray(deep), form), CLEAN.convert("L")) == 0
    assert distance(saved(CLEAN.convert("CMYK"), "TIFF"), CLEAN) == 0
    assert distance(saved(CLEAN.convert("CMYK"), "JPEG", quality=95), CLEAN) < 3


def test_an_animation_gives_its_first_frame():
    assert distance(saved(CLEAN, "PNG", save_all=True, append_images=[ImageOps.invert(CLEAN)]), CLEAN) == 0


@pytest.mark.parametrize(
    "convert", [lambda a: a, lambda a: a / 255, lambda a: a * 1.0, lambda a: a.astype(np.uint16) * 257]
)
def test_arrays_of_any_usual_range(convert):
    assert distance(convert(np.asarray(CLEAN)), CLEAN) == 0


@pytest.mark.parametrize("size", [(1, 1), (60_000, 1), (40, 60_000), (4000, 3000)])
def test_extreme_sizes(size):
    for form in ("PNG", "JPEG"):
        pixels = squeeze(load_picture(saved(Image.new("L", size, 100), form)), 160)
        width, height = (min(160, round(2.5 * side)) for side in load_picture(saved(Image.new("L", size), form)).size)
        assert pixels.shape == (160, 160, 3) and (pixels == 100).sum() == 3 * width * height


def test_a_thumbnail_is_not_blown_up_and_starts_on_a_patch():
    expected = np.full((160, 160, 3), 128)
    expected[32:112, 32:112] = 0
    assert np.array_equal(squeeze(Image.new("RGB", (32, 32)), 160), expected)
    assert not squeeze(Image.new("RGB", (64, 64)), 160).any() and not squeeze(Image.new("RGB", (32, 32)), 32).any()


def png_claiming(width, height):
    data = bytearray(saved(CLEAN, "PNG"))
    data[16:24] = struct.pack(">II", width, height)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    return bytes(data)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (b"", "empty"),
        (b"plain text", "not a JPEG"),
        (saved(CLEAN, "JPEG")[:900], "damaged"),
        (saved(CLEAN, "EPS"), "not a JPEG"),
        (png_claiming(17_000, 17_000), "260 megapixels"),
        (png_claiming(100_000, 100_000), "260 megapixels"),
        ("missing.jpg", "no such file"),
        (np.zeros((3, 50, 50)), "height, width"),
        (np.full((5, 5), np.nan), "pixel values"),
        (np.full((5, 5), -1.0), "pixel values"),
        (None, "not NoneType"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_gets_a_message_that_names_the_cause(source, message):
    with pytest.raises(PictureError, match=message):
        load_picture(source)


def test_a_file_past_the_limit_is_refused_unread(tmp_path):
    (tmp_path / "big.jpg").touch()
    os.truncate(tmp_path / "big.jpg", pictures.MAX_BYTES + 1)
    with pytest.raises(PictureError, match="200 MB"):
        load_picture(tmp_path / "big.jpg")


@pytest.mark.skipif(not ODD.is_dir(), reason="needs the format test files")
def test_real_heic_files_load_and_rotated_photos_agree():
    assert sum(np.asarray(load_picture(path)).std() > 5 for path in (ODD / "heic").iterdir()) == 4  # One is black.
    first, *others = (squeeze(load_picture(path), 32) * 1.0 for path in sorted((ODD / "exif-orientation").iterdir()))
    assert max(np.abs(first - other).mean() for other in others) < 3
