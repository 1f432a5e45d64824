"""The project's one image reader: any common file becomes upright, 8-bit RGB."""

import io
import math
import os
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import numpy as np
from jaxtyping import Bool, UInt8
from PIL import Image, ImageCms, ImageOps, UnidentifiedImageError

from urn_jax.core import samples, tones
from urn_jax.core.errors import InputError

Pixels = UInt8[np.ndarray, "height width 3"]
Mask = Bool[np.ndarray, "height width"]
Source = str | os.PathLike[str] | bytes

SUFFIXES = (
    *(".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".tif", ".tiff", ".gel", ".webp", ".bmp", ".gif"),
    *(".jp2", ".j2k", ".jpx", ".jpf", ".avif", ".psd", ".tga", ".pgm", ".ppm", ".pbm", ".pnm"),
)
MAX_PIXELS = 150_000_000

# Pillow hands EPS to Ghostscript, which runs it as a program, and IPTC's content to any reader.
# It recognises the others, and has no decoder for them.
_NOT_DECODED = ("EPS", "IPTC", "WMF", "BUFR", "GRIB", "HDF5", "MPEG")
_ANIMATED = ("GIF", "PNG", "WEBP", "AVIF")
_TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_JPEG_START, _JPEG_END = b"\xff\xd8\xff", b"\xff\xd9"
_ORIENTATION = 0x0112


def read_image(source: Source, name: str | None = None) -> Pixels:
    """The first picture in a file, or in its bytes. Transparent parts are laid on white."""
    return next(read_frames(source, name))


def read_frames(
    source: Source, name: str | None = None, *, background: int = 255, limit: int | None = None
) -> Iterator[Pixels]:
    """Each page and channel of a TIFF, each frame of an animation, or a file's one picture.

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
        raise InputError(
            f"{name}: not a PNG, JPEG, TIFF or other image that can be read"
        ) from error
    except Exception as error:  # Decoders raise almost anything on a damaged file.
        raise InputError(f"{name}: {getattr(error, 'strerror', None) or error}") from error


def is_image(path: str | os.PathLike[str]) -> bool:
    """Whether a file is named as an image, or else begins as one."""
    if Path(path).suffix.lower() in SUFFIXES:
        return True
    try:
        with open(path, "rb") as file:
            return file.read(4) in _TIFF_SIGNATURES or bool(_open(file))
    except Exception:  # Readers raise almost anything on a file that is not theirs.
        return False


def encode_png(pixels: Pixels | Mask) -> bytes:
    """A mask becomes black and white."""
    buffer = io.BytesIO()
    grey_or_rgb = pixels.astype(np.uint8) * 255 if pixels.dtype == bool else pixels
    Image.fromarray(grey_or_rgb).save(buffer, "PNG", compress_level=3)
    return buffer.getvalue()


def image_files(folder: Path) -> list[Path]:
    """The files below `folder` with one of `SUFFIXES` in any letter case, hidden ones aside."""
    return sorted(
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in SUFFIXES
        and not any(part.startswith((".", "~$")) for part in path.relative_to(folder).parts)
        and not path.is_dir()
    )


def check_size(width: int, height: int) -> None:
    """Refuses a picture from its header, before memory is spent on it."""
    if width * height > MAX_PIXELS:
        raise ValueError(f"{width}×{height} pixels is over the limit of {MAX_PIXELS:,}")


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
    if image.format in ("JPEG", "MPO"):
        check_size(*image.size)
        yield ImageOps.exif_transpose(_whole_jpeg(image, file))
        return
    # The further frames of other formats are layers or previews.
    frames = getattr(image, "n_frames", 1) if image.format in _ANIMATED else 1
    _check_frames(frames, limit)
    for frame in range(frames):
        if frame:
            image.seek(frame)
        check_size(*image.size)
        if image.format == "PNG" and header[24] == 16 and frames == 1:
            import imagecodecs  # Pillow would keep only the high byte of 16-bit colour.

            orientation = image.getexif().get(_ORIENTATION, 1)
            file.seek(0)
            yield _upright(samples.from_png(imagecodecs.png_decode(file.read())), orientation)
        elif image.mode.startswith(("I", "F")):
            yield Image.fromarray(tones.to_8_bit(np.asarray(ImageOps.exif_transpose(image))))
        else:
            yield ImageOps.exif_transpose(image)


def _open(file: IO[bytes]) -> Image.Image:
    Image.init()
    # Pillow's own limit is lower than ours for a warning, and higher for an error.
    with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
        return Image.open(file, formats=[name for name in Image.ID if name not in _NOT_DECODED])


def _whole_jpeg(image: Image.Image, file: IO[bytes]) -> Image.Image:
    """The main picture, even if its end marker is missing, at the file's end or before a gain map.

    It is whole if what stands in for the missing end has no effect on its pixels.
    """
    scan = file.tell()
    try:
        image.load()
    except OSError:
        file.seek(0)
        data = file.read(scan) + file.read().partition(_JPEG_START)[0]
        image, other = (_open(io.BytesIO(data + end + _JPEG_END)) for end in (b"", b"\xaa" * 64))
        if image.tobytes() != other.tobytes():
            raise
    return image


def _decode_tiff(file: IO[bytes], limit: int | None) -> Iterator[Image.Image]:
    import tifffile

    with tifffile.TiffFile(file) as tiff:
        if not tiff.pages:
            raise ValueError("the TIFF has no readable page; it may be truncated")
        _check_frames(len(tiff.pages), limit)
        # A .gel file has one scan. Its second page holds notes and a preview.
        gel = tiff.mdgel_metadata
        for number, entry in enumerate(tiff.pages[:1] if gel else tiff.pages):
            page = entry.aspage()
            if number and (page.is_reduced or page.is_mask):
                continue
            # Up to five samples make one picture: CMYK and alpha.
            pictures = page.imagedepth * math.ceil(page.samplesperpixel / 5)
            check_size(page.imagewidth, page.imagelength * pictures)
            for image in samples.from_tiff(page, gel):
                yield _upright(image, page.tags.valueof(_ORIENTATION, 1))


def _check_frames(frames: int, limit: int | None) -> None:
    if limit and frames > limit:
        raise ValueError(f"{frames:,} pages is over the limit of {limit:,}")


def _upright(image: Image.Image, orientation: int) -> Image.Image:
    image.getexif()[_ORIENTATION] = int(orientation)
    return ImageOps.exif_transpose(image)
