"""Reads every file of a data set once, so that a bad one stops a run before it starts."""

import hashlib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from urn_jax.core.errors import InputError
from urn_jax.core.images import Pixels, read_image
from urn_jax.data.forge import Forge
from urn_jax.data.samples import FileSample, Sample, Splits

_SHOWN = 10


def _hash(image: Pixels) -> bytes:
    return hashlib.sha256(repr(image.shape).encode() + image.tobytes()).digest()


def _inspect(item: Sample | Path) -> tuple[bytes, bytes] | InputError:
    try:
        if isinstance(item, Path):
            return _hash(read_image(item)), b""
        image, mask = item.load()
        return _hash(image), _hash(mask)
    except InputError as error:
        return error


def _refuse(problems: list[str]) -> None:
    if problems := list(dict.fromkeys(problems)):
        more = [f"… and {len(problems) - _SHOWN} more"] if len(problems) > _SHOWN else []
        raise InputError("\n".join(problems[:_SHOWN] + more))


def check_readable(items: Sequence[Sample | Path]) -> dict[Path, tuple[bytes, bytes]]:
    """Hashes of each file's image and mask. Unreadable files and unfit masks are refused."""
    files = [item for item in items if isinstance(item, FileSample | Path)]
    with ThreadPoolExecutor() as pool:
        results = list(pool.map(_inspect, files))
    _refuse([str(result) for result in results if isinstance(result, InputError)])
    paths = [item if isinstance(item, Path) else item.image for item in files]
    return {path: r for path, r in zip(paths, results, strict=True) if isinstance(r, tuple)}


def check(splits: Splits, forge: Forge) -> str:
    """Refuses bad files, and test images that training has under any name.

    Returns a digest of the content that is trained and validated on.
    """
    used = check_readable([*forge.library.files, *splits.train, *splits.validation])
    twins = {image: path for path, (image, _) in used.items()}
    _refuse(
        [
            f"{path}: in both splits; training has it as {twins[image]}"
            for path, (image, _) in check_readable(splits.test).items()
            if image in twins
        ]
    )
    return hashlib.sha256(b"".join(image + mask for image, mask in used.values())).hexdigest()
