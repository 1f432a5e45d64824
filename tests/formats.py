"""One grey picture, saved without loss in the ways that people save pictures."""

import imagecodecs
import numpy as np
import tifffile
from PIL import Image


def _rotated(path, grey, **options):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(grey)).save(path, exif=exif, **options)


def _rgb(grey):
    return np.dstack([grey] * 3)


def _ink_on_nothing(grey):
    return np.dstack([0 * grey, 255 - grey])


def _black_ink_on_nothing(grey):
    return np.dstack([_rgb(0 * grey), 0 * grey + 255, 255 - grey]).astype("u1")


def _shuffled_palette(path, grey):
    order = np.random.default_rng(0).permutation(256).astype(np.uint8)
    image = Image.fromarray(order.argsort().astype(np.uint8)[grey])
    image.putpalette(order.repeat(3).tobytes())
    image.save(path)


def _as(mode, **options):
    return lambda path, grey: Image.fromarray(grey).convert(mode).save(path, **options)


def _tiff(convert, **options):
    return lambda path, grey: tifffile.imwrite(path, convert(grey.astype(np.uint16)), **options)


def _png16(convert):
    return lambda path, grey: path.write_bytes(imagecodecs.png_encode(convert(grey.astype("u2"))))


LOSSLESS = {
    "grey.png": _as("L"),
    "rgb.PNG": _as("RGB"),
    "rgb.bmp": _as("RGB"),
    "rgb.webp": _as("RGB", lossless=True),
    "opaque.png": _as("RGBA"),
    "cmyk.tif": _as("CMYK", compression="tiff_lzw"),
    "alpha.png": lambda path, grey: Image.fromarray(_ink_on_nothing(grey)).save(path),
    "palette.png": _shuffled_palette,
    "palette.tif": _shuffled_palette,
    "rotated.png": _rotated,
    "rotated.tif": _rotated,
    "rotated.webp": lambda path, grey: _rotated(path, grey, lossless=True),
    "16-bit.png": _png16(lambda g: g * 257),
    "12-bit.png": _png16(lambda g: g * 16),
    "12-bit colour.png": _png16(lambda g: _rgb(g * 16)),
    "12-bit alpha.png": _png16(lambda g: np.dstack([g * 16, 0 * g + 65535])),
    "16-bit.tif": _tiff(lambda g: g * 257, byteorder=">", compression="lzw"),
    "12-bit.tiff": _tiff(lambda g: np.rint(g / 255 * 4095).astype("u2")),
    "8-in-16-bit.tif": _tiff(lambda g: g),
    "12-bit planes.tif": _tiff(lambda g: np.stack([g * 16] * 3), photometric="rgb", planarconfig=2),
    "16-bit negative.tif": _tiff(lambda g: 65535 - g * 257, photometric="miniswhite"),
    "16-bit rotated.tif": _tiff(lambda g: np.rot90(g * 257), extratags=[(274, 3, 1, 6)]),
    "float.tif": _tiff(lambda g: (g / 255).astype("f4")),
    "float counts.tif": _tiff(lambda g: g.astype("f4")),
    "grey.gif": _as("L"),
    "rgb.jp2": _as("RGB"),
    "grey.pgm": _as("L"),
    "16-bit.jp2": lambda path, grey: Image.fromarray(grey.astype("u2") * 257).save(path),
    "big-endian BigTIFF.tif": _tiff(lambda g: _rgb(g).astype("u1"), bigtiff=True, byteorder=">"),
    "empty channel.tif": _tiff(lambda g: np.dstack([_rgb(g * 257), 0 * g]), extrasamples=[0]),
    "three greys.tif": _tiff(lambda g: _rgb(g * 257), photometric="minisblack", planarconfig=1),
    "cmyk alpha.tif": _tiff(_black_ink_on_nothing, photometric="separated", extrasamples=[2]),
    "float colour.tif": _tiff(lambda g: _rgb(g / 255), photometric="rgb"),
}
