"""What the samples of a TIFF or a 16-bit PNG mean: colours, opacity or separate channels."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import cv2
import numpy as np
from PIL import Image

from urn_jax.core import tones

if TYPE_CHECKING:
    from tifffile import TiffPage

# Pillow's mode for each of TIFF's colour models. Any other is grey.
_MODES = {"RGB": "RGB", "PALETTE": "RGB", "SEPARATED": "CMYK", "YCBCR": "YCbCr", "CIELAB": "LAB"}
_ASSOCIATED_ALPHA, _PLAIN_ALPHA = 1, 2  # Values of TIFF's ExtraSamples; 0 is a further channel.
_SQUARE_ROOT_CODED = 2  # A value of a .gel file's MDFileTag.
_BLOCK = 4  # Averaging 4×4 pixels quarters the noise, and leaves a band.
_BLANK_SIGMAS = 7  # Noise alone does not stray this far, even in the largest picture.


def from_png(samples: np.ndarray) -> Image.Image:
    """From grey or RGB samples, perhaps with alpha."""
    samples = np.atleast_3d(samples)
    mode = "RGB" if samples.shape[-1] >= 3 else "L"
    image = _image(tones.to_8_bit(samples[..., : len(mode)]), mode)
    if samples.shape[-1] > len(mode):
        image.putalpha(Image.fromarray(tones.opacity(samples[..., -1])))
    return image


def from_tiff(page: "TiffPage", gel: Mapping[str, Any] | None) -> Iterator[Image.Image]:
    """A page's picture, then each further channel as a grey picture of its own.

    Blank channels and copies of an earlier one are left out.

    Args:
        gel: The file's Molecular Dynamics tags, if it has them.
    """
    model = getattr(page.photometric, "name", "")
    if model == "YCBCR" and "JPEG" in getattr(page.compression, "name", ""):
        model = "RGB"  # The JPEG decoder has converted it.
    mode = _MODES.get(model, "L")
    colours = Image.getmodebands(mode)
    # The axes are planes, depth, height, width and interleaved samples.
    for layer in np.moveaxis(page.asarray(squeeze=False), 0, -1):
        samples = layer.reshape(*layer.shape[:2], -1)
        if model == "PALETTE":
            looked_up = _palette(page.colormap)[samples[..., 0].astype(np.uint16)]
            samples = np.dstack([looked_up, samples[..., 1:].astype(np.uint8)])
        elif gel and gel.get("FileTag") == _SQUARE_ROOT_CODED:
            samples = np.square(samples, dtype=np.float32) / np.float32(2**page.bitspersample)
        elif page.bitspersample < 8:
            samples = samples.astype(np.uint8) * np.uint8(255 // (2**page.bitspersample - 1))
        # Old writers leave the fourth sample of RGB unmarked, and mean alpha.
        marks = page.extrasamples or (_PLAIN_ALPHA,) * (mode == "RGB")
        extras = dict(zip(range(colours, samples.shape[-1]), marks, strict=False))
        alphas = [i for i, mark in extras.items() if mark in (_ASSOCIATED_ALPHA, _PLAIN_ALPHA)]
        channels = [samples[..., [i]] for i in range(colours, samples.shape[-1]) if i not in alphas]
        for values in _worth_showing([samples[..., :colours], *channels]):
            levels = tones.to_8_bit(values)
            image = _image(
                255 - levels if model == "MINISWHITE" else levels,
                mode if values.shape[-1] == colours else "L",
            )
            image.info["icc_profile"] = page.iccprofile
            if alphas:
                associated = extras[alphas[0]] == _ASSOCIATED_ALPHA
                image = _with_alpha(image, samples[..., alphas[0]], associated=associated)
            yield image


def _image(levels: np.ndarray, mode: str) -> Image.Image:
    return Image.frombytes(mode, levels.shape[1::-1], levels.tobytes())


def _palette(colormap: Any) -> np.ndarray:
    """TIFF asks for 16-bit entries, and some writers give 8."""
    return np.asarray(colormap.T >> (8 if colormap.max() > 255 else 0), np.uint8)


def _with_alpha(image: Image.Image, alpha: np.ndarray, *, associated: bool) -> Image.Image:
    """Associated alpha has been multiplied into the colours already."""
    plane = Image.fromarray(tones.opacity(alpha))
    if image.mode == "CMYK":
        # Less ink shows more paper, so the inks can take the alpha, and keep their profile.
        paper = Image.new("CMYK", image.size, 0)
        paper.info = image.info
        paper.paste(image, mask=None if associated else plane)
        return paper
    bands = [*image.convert("RGB").split(), plane]
    return Image.merge("RGBa" if associated else "RGBA", bands).convert("RGBA")


def _worth_showing(pictures: list[np.ndarray]) -> list[np.ndarray]:
    """Those that are neither blank nor a repeat. If all are blank, the first."""
    kept: list[np.ndarray] = []
    for picture in pictures if len(pictures) > 1 else ():
        if not _is_blank(picture) and not any((picture == other).all() for other in kept):
            kept.append(picture)
    return kept or pictures[:1]


def _is_blank(picture: np.ndarray) -> bool:
    """Whether it holds nothing but a constant and white noise."""
    plane = picture.mean(-1, dtype=np.float32)
    size = [max(side // _BLOCK, 1) for side in plane.shape[::-1]]
    blocks = cv2.resize(plane, size, interpolation=cv2.INTER_AREA)
    noise = np.diff(plane.ravel(), prepend=plane[0, 0]).std() / 2**0.5
    return bool(np.abs(blocks - blocks.mean()).max() <= _BLANK_SIGMAS * noise / _BLOCK)
