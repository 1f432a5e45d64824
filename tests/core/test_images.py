import io
import struct
import zlib

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image

from tests.formats import LOSSLESS
from tools.fixtures.manuscripts import blot
from urn_jax.core.errors import InputError
from urn_jax.core.images import (
    encode_png,
    flatten,
    image_files,
    read_frames,
    read_image,
)


@pytest.mark.parametrize("name", LOSSLESS)
@pytest.mark.parametrize("brightest", [255, 90])
def test_lossless_copies_read_alike(tmp_path, rng, name, brightest):
    grey = rng.integers(brightest + 1, size=(20, 30), dtype=np.uint8)
    LOSSLESS[name](tmp_path / name, grey)
    np.testing.assert_array_equal(read_image(tmp_path / name), np.dstack([grey] * 3))


@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "PA", "RGB", "RGBA", "CMYK", "LAB"])
def test_8_bit_tiffs_read_as_pillow_reads_them(tmp_path, rng, mode):
    image = Image.fromarray(rng.integers(256, size=(20, 30, 3), dtype=np.uint8)).convert(mode)
    if mode in ("LA", "PA", "RGBA"):
        image.putalpha(Image.fromarray(rng.integers(256, size=(20, 30), dtype=np.uint8)))
    image.save(tmp_path / "a.tif", compression="tiff_lzw")
    with Image.open(tmp_path / "a.tif") as expected:
        np.testing.assert_array_equal(read_image(tmp_path / "a.tif"), flatten(expected))


@pytest.mark.parametrize("planar", ["contig", "separate"])
def test_each_channel_with_content_is_a_picture(tmp_path, rng, planar):
    first, second = (blot(seed)[..., 0].astype("u2") * 257 for seed in (1, 2))
    noise = rng.normal(1000, 30, first.shape).astype("u2")
    channels = np.stack([noise, first, second, first], -1 if planar == "contig" else 0)
    tifffile.imwrite(tmp_path / "a.tif", channels, photometric="minisblack", planarconfig=planar)
    np.testing.assert_array_equal(list(read_frames(tmp_path / "a.tif")), [blot(1), blot(2)])


def test_associated_alpha_is_not_applied_twice(tmp_path):
    grey = blot(0)[..., 0]
    # Half of the light comes from the picture, and half through it.
    samples = np.dstack([grey // 2, 255 - (grey - grey // 2)])
    tifffile.imwrite(tmp_path / "a.tif", samples, photometric="minisblack", extrasamples=[1])
    np.testing.assert_allclose(read_image(tmp_path / "a.tif")[..., 0], grey, atol=1)


def test_a_gel_files_square_root_is_undone(tmp_path):
    counts = 255 - blot(0)[..., 0]
    coded = np.rint(np.sqrt((counts + 0.5) / 256) * 65535).astype("u2")
    tags = [(33445, "I", 1, 2), (33446, "2I", 1, (1, 65535))]
    tifffile.imwrite(tmp_path / "a.gel", coded, photometric="miniswhite", extratags=tags)
    np.testing.assert_array_equal(read_image(tmp_path / "a.gel"), blot(0))


@pytest.mark.parametrize("progressive", [False, True])
def test_a_jpeg_is_whole_without_its_end_marker_or_gain_map(progressive):
    Image.fromarray(blot(0)).save(buffer := io.BytesIO(), "JPEG", progressive=progressive)
    data = buffer.getvalue()
    for variant in (data[:-2], data[:-2] + data, data + data[:700]):
        np.testing.assert_array_equal(read_image(variant), read_image(data))
    with pytest.raises(InputError, match="truncated"):
        read_image(data[:-150])


def test_an_hdr_photograph_is_one_picture():
    light = np.dstack([blot(0, (64, 64)) / 100, np.ones((64, 64))]).astype("f2")
    (picture,) = read_frames(imagecodecs.ultrahdr_encode(light))
    assert np.corrcoef(picture[..., 0].ravel(), light[..., 0].ravel())[0, 1] > 0.9


def test_each_frame_of_an_animation_is_read(tmp_path):
    first, second = (Image.fromarray(blot(seed)[..., 0]) for seed in (1, 2))
    first.save(tmp_path / "a.gif", save_all=True, append_images=[second])
    np.testing.assert_array_equal(list(read_frames(tmp_path / "a.gif")), [blot(1), blot(2)])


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
