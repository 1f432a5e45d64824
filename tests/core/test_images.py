import struct
import zlib

import numpy as np
import pytest
from PIL import Image

from tests.formats import LOSSLESS
from urn_jax.core.errors import InputError
from urn_jax.core.images import (
    encode_png,
    image_files,
    read_frames,
    read_image,
    to_8_bit,
)


@pytest.mark.parametrize("name", LOSSLESS)
@pytest.mark.parametrize("brightest", [255, 90])
def test_lossless_copies_read_alike(tmp_path, rng, name, brightest):
    grey = rng.integers(brightest + 1, size=(20, 30), dtype=np.uint8)
    LOSSLESS[name](tmp_path / name, grey)
    np.testing.assert_array_equal(read_image(tmp_path / name), np.dstack([grey] * 3))


def test_dark_16_bit_copy_is_not_taken_for_14_bit():
    dark = np.arange(50, dtype=np.uint16)
    np.testing.assert_array_equal(to_8_bit(dark * 257), dark)


def test_floats_outside_any_usual_range_are_stretched():
    np.testing.assert_array_equal(
        to_8_bit(np.array([-1, 0, 4, np.nan, np.inf])), [0, 51, 255, 0, 255]
    )


def test_cmyk_jpeg_keeps_its_colour(tmp_path):
    Image.new("RGB", (16, 16), (200, 40, 90)).convert("CMYK").save(tmp_path / "a.jpg", quality=98)
    np.testing.assert_allclose(read_image(tmp_path / "a.jpg")[8, 8], (200, 40, 90), atol=3)


def test_pages_of_a_tiff(tmp_path):
    pages = [Image.new("L", (4 + i, 3), 50 * i) for i in range(3)]
    pages[0].save(tmp_path / "a.tif", save_all=True, append_images=pages[1:])
    assert [(f.shape[1], f.max()) for f in read_frames(tmp_path / "a.tif")] == [
        (4, 0),
        (5, 50),
        (6, 100),
    ]
    with pytest.raises(InputError, match="3 pages is over the limit"):
        list(read_frames(tmp_path / "a.tif", limit=2))


def huge_png():
    data = bytearray(encode_png(np.zeros((1, 1), bool)))
    data[16:24] = struct.pack(">II", 13_000, 13_000)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    return bytes(data)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (b"some text", "not a PNG"),
        (b"II*\0\xff\xff\0\0", "TIFF"),
        (encode_png(np.random.default_rng(0).random((99, 99)) < 0.5)[:400], "truncated"),
        (huge_png(), "over the limit"),
        (None, "No such file"),
    ],
    ids=["empty", "text", "tiff", "truncated", "huge", "missing"],
)
def test_bad_files_are_named_with_their_cause(tmp_path, data, cause):
    if data is not None:
        (tmp_path / "bad.png").write_bytes(data)
    with pytest.raises(InputError, match=rf"bad\.png: .*{cause}"):
        read_image(tmp_path / "bad.png")


def test_folders_skip_what_systems_leave_behind(tmp_path):
    for name in ("a.PNG", "sub/b.tif", "._a.PNG", ".git/c.png", "Thumbs.db"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert image_files(tmp_path) == [tmp_path / "a.PNG", tmp_path / "sub/b.tif"]
