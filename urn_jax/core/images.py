"""The project's one image reader: any common file becomes upright, 8-bit RGB."""

import io
import os
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import numpy as np
from jaxtyping import Bool, UInt8
from PIL import Image, ImageCms, ImageOps, ImageSequence, UnidentifiedImageError

from urn_jax.core.errors import InputError

Pixels = UInt8[np.ndarray, "height width 3"]
Mask = Bool[np.ndarray, "height width"]
Source = str | os.PathLike[str] | bytes

SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".webp", ".bmp")
MAX_PIXELS = 150_000_000

_FORMATS = ("PNG", "JPEG", "TIFF", "WEBP", "BMP", "GIF")
_TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_ORIENTATION = 0x0112


def read_image(source: Source, name: str | None = None) -> Pixels:
    """The first picture in a file, or in its bytes. Transparent parts are laid on white."""
    return next(read_frames(source, name))


def read_frames(
    source: Source, name: str | None = None, *, background: int = 255, limit: int | None = None
) -> Iterator[Pixels]:
    """Each page of a TIFF, or the one picture of another format.

    Raises:
        InputError: The file is unreadable, or has more than `MAX_PIXELS` in a page or more than
            `limit` pages. The message starts with `name`, by default the path.
    """
    name = name or ("image" if isinstance(source, bytes) else os.fspath(source))
    try:
        with io.BytesIO(source) if isinstance(source, bytes) else open(source, "rb") as file:
            for frame in _decode(file, limit):
                yield flatten(frame, background)
    except UnidentifiedImageError as error:
        raise InputError(f"{name}: not a PNG, JPEG, TIFF, WebP or BMP image") from error
    except Exception as error:  # Decoders raise almost anything on a damaged file.
        raise InputError(f"{name}: {getattr(error, 'strerror', None) or error}") from error


def encode_png(pixels: Pixels | Mask) -> bytes:
    """A mask becomes black and white."""
    buffer = io.BytesIO()
    grey_or_rgb = pixels.astype(np.uint8) * 255 if pixels.dtype == bool else pixels
    Image.fromarray(grey_or_rgb).save(buffer, "PNG", compress_level=3)
    return buffer.getvalue()


def image_files(folder: Path, suffixes: tuple[str, ...] = SUFFIXES) -> list[Path]:
    """The files below `folder` with one of `suffixes` in any letter case, hidden ones aside."""
    return sorted(
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in suffixes
        and not any(part.startswith((".", "~$")) for part in path.relative_to(folder).parts)
        and not path.is_dir()
    )


def check_size(width: int, height: int) -> None:
    """Refuses a picture from its header, before memory is spent on it."""
    if width * height > MAX_PIXELS:
        raise ValueError(f"{width}×{height} pixels is over the limit of {MAX_PIXELS:,}")


def to_8_bit(values: np.ndarray) -> np.ndarray:
    """Scales by the depth that the values fill: 8, 12, 14 or 16 bits, or 0 to 1 for floats.

    Cameras store 12 or 14 bits in a 16-bit file. Any other range is stretched to 0–255.
    """
    if values.dtype == np.uint8:
        return values
    if values.dtype.kind == "f":
        finite = values[np.isfinite(values)]
        low, high = (finite.min(), finite.max()) if finite.size else (0, 0)
        values = np.nan_to_num(values, nan=low, neginf=low, posinf=high)
    low, high = float(values.min()), float(values.max())
    if values.dtype.kind in "fb" and low >= 0 and high <= 1:
        scaled = values * np.float32(255)
    elif low < 0 or high >= 2**16 or (values.dtype.kind == "f" and high < 16):
        scaled = (values - low) * (255 / ((high - low) or 1))
    else:
        bits = next(bits for bits in (8, 12, 14, 16) if high < 2**bits)
        if bits > 8 and not ((values % 257).any() and (values % 256).any()):
            bits = 16  # Widened from 8 bits, however dark it is.
        return (values // 2 ** (bits - 8)).astype(np.uint8)
    return np.rint(scaled).astype(np.uint8)


def flatten(image: Image.Image, background: int = 255) -> Pixels:
    """An 8-bit Pillow image of any mode as RGB, over a grey level."""
    if image.mode == "CMYK" and (profile := image.info.get("icc_profile")):
        srgb = ImageCms.createProfile("sRGB")
        image = (
            ImageCms.profileToProfile(image, io.BytesIO(profile), srgb, outputMode="RGB") or image
        )
    if image.has_transparency_data:
        paper = Image.new("RGBA", image.size, (background,) * 3)
        image = Image.alpha_composite(paper, image.convert("RGBA"))
    return np.asarray(image.convert("RGB"))


def _decode(file: IO[bytes], limit: int | None) -> Iterator[Image.Image]:
    header = file.read(26)
    file.seek(0)
    if not header:
        raise ValueError("the file is empty")
    if header.startswith(_TIFF_SIGNATURES):
        yield from _decode_tiff(file, limit)
        return
    image = _open(file)
    check_size(*image.size)
    if image.format == "PNG" and header[24] == 16:
        import imagecodecs  # Pillow would keep only the high byte of 16-bit colour.

        orientation = image.getexif().get(_ORIENTATION, 1)
        file.seek(0)
        image = _from_samples(imagecodecs.png_decode(file.read()), orientation)
    yield ImageOps.exif_transpose(image)


def _open(file: IO[bytes]) -> Image.Image:
    # Pillow's own limit is lower than ours for a warning, and higher for an error.
    with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
        return Image.open(file, formats=_FORMATS)


def _decode_tiff(file: IO[bytes], limit: int | None) -> Iterator[Image.Image]:
    import tifffile

    with tifffile.TiffFile(file) as tiff:
        if not tiff.pages:
            raise ValueError("the TIFF has no readable page; it may be truncated")
        if limit and len(tiff.pages) > limit:
            raise ValueError(f"{len(tiff.pages):,} pages is over the limit of {limit:,}")
        for number, entry in enumerate(tiff.pages):
            page = entry.aspage()
            if number and page.is_reduced:
                continue
            check_size(page.imagewidth, page.imagelength)
            if page.bitspersample <= 8:
                file.seek(0)
                yield ImageOps.exif_transpose(ImageSequence.Iterator(_open(file))[number])
                continue
            samples = np.moveaxis(page.asarray(), 0, -1) if page.axes[0] == "S" else page.asarray()
            image = _from_samples(
                samples,
                page.tags.valueof(_ORIENTATION, 1),
                cmyk=page.photometric == tifffile.PHOTOMETRIC.SEPARATED,
                negative=page.photometric == tifffile.PHOTOMETRIC.MINISWHITE,
            )
            yield ImageOps.exif_transpose(image)


def _from_samples(
    samples: np.ndarray, orientation: int, *, cmyk: bool = False, negative: bool = False
) -> Image.Image:
    samples = np.atleast_3d(samples)
    colours = 4 if cmyk else 3 if samples.shape[-1] >= 3 else 1
    colour = to_8_bit(samples[..., :colours])
    bands = list(np.moveaxis(255 - colour if negative else colour, -1, 0))
    mode = {1: "L", 3: "RGB", 4: "CMYK"}[colours]
    if not cmyk and samples.shape[-1] > colours:
        # Alpha has its own range: 12-bit colour comes with 16-bit opacity.
        bands, mode = [*bands, to_8_bit(samples[..., colours])], mode + "A"
    image = Image.merge(mode, [Image.fromarray(np.ascontiguousarray(band)) for band in bands])
    image.getexif()[_ORIENTATION] = int(orientation)
    return image
