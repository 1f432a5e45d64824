"""Lays a piece on the host, and hides or declares the seam."""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from urn_jax.core.planes import smooth
from urn_jax.data.degradations import to_uint8
from urn_jax.data.forge import publication
from urn_jax.data.forge.tools import (
    DARK,
    NEIGHBOURS,
    Rng,
    Tones,
    background,
    between,
    blend,
    chance,
    grain,
    log_uniform,
    outline,
    pick,
    weighted,
)


class Piece(NamedTuple):
    """`donor` has the host's shape, and replaces it where `region` is 1."""

    donor: Tones
    region: np.ndarray

    def step(self, host: Tones) -> float:
        """By how many grey levels the two differ along the seam, on average."""
        return cv2.mean(cv2.absdiff(host, self.donor.clip(0, 255)), outline(self.region))[0]


def least_visible(host: Tones, attempt: Callable[[], Piece], tries: int, faintest: float) -> Piece:
    """Of several attempts, the one with the smallest step above `faintest`, or else the largest.

    A fainter seam rarely survives publication, and a label with no evidence teaches nothing.
    """

    def cost(piece: Piece) -> tuple[bool, float]:
        step = piece.step(host)
        return step <= faintest, abs(step - faintest)

    return min((attempt() for _ in range(tries)), key=cost)


def with_own_history(rng: Rng, donor: Tones) -> Tones:
    """Sometimes with another exposure, focus, grain or compression than the host has."""
    if chance(rng, 0.2):
        level = background(donor)
        donor = level + (donor - level) * np.float32(log_uniform(rng, 0.5, 1.8))
    if chance(rng, 0.1):
        donor = smooth(donor, rng.uniform(0.5, 1.5))
    if chance(rng, 0.05):
        donor = grain(rng, donor, rng.uniform(0.5, 3))
    if chance(rng, 0.04):
        donor = publication.compress(rng, to_uint8(donor))[0].astype(np.float32)
    return donor


def toned_like(rng: Rng, host: Tones, piece: Piece) -> Piece:
    """With its brightness matched to the host's: not at all, roughly, overall, or at the seam."""
    if chance(rng, 0.2):
        seam = outline(piece.region) > 0
        return piece._replace(donor=piece.donor + np.median((host - piece.donor)[seam], 0))
    offset = pick(rng, (0, 0.8, 1, 1)) * (background(host) - background(piece.donor))
    return piece._replace(donor=piece.donor + np.float32(offset))


def _cut(rng: Rng, host: Tones, piece: Piece) -> Tones:
    return blend(host, piece.donor, piece.region.astype(np.float32))


def _feathered(rng: Rng, host: Tones, piece: Piece) -> Tones:
    return blend(host, piece.donor, smooth(piece.region.astype(np.float32), rng.uniform(0.4, 1.8)))


def _hairline(rng: Rng, host: Tones, piece: Piece) -> Tones:
    """With the faint line that a layout program leaves between two pictures."""
    line = (outline(piece.region) & piece.region) * np.float32(rng.uniform(0.04, 0.3))
    return blend(_cut(rng, host, piece), pick(rng, (255, 255, 0)), line)


def _blurred(rng: Rng, host: Tones, piece: Piece) -> Tones:
    """With a blur brush drawn along the seam."""
    picture, seam = _cut(rng, host, piece), outline(piece.region).astype(np.float32)
    brush = np.minimum(3 * smooth(seam, rng.uniform(0.8, 2)), 1)
    return blend(picture, smooth(picture, rng.uniform(0.6, 1.6)), brush)


def _healed(rng: Rng, host: Tones, piece: Piece) -> Tones:
    """As by a healing brush: the donor keeps its texture, and takes the host's tone."""
    sigma, ones = rng.uniform(3, 8), np.ones_like(host)
    seam = blend(0 * ones, ones, outline(piece.region).astype(np.float32))
    tone = smooth((host - piece.donor) * seam, sigma) / (smooth(seam, sigma) + 0.01)
    return _cut(rng, host, piece._replace(donor=piece.donor + tone))


def _inpainted(rng: Rng, host: Tones, piece: Piece) -> Tones:
    stroke = cv2.dilate(outline(piece.region), NEIGHBOURS, iterations=between(rng, 0, 1))
    method = pick(rng, (cv2.INPAINT_TELEA, cv2.INPAINT_NS))
    return cv2.inpaint(to_uint8(_cut(rng, host, piece)), stroke, 2, method).astype(np.float32)


# Most published splices are plain cuts.
_FINISHES = {_cut: 14, _feathered: 4, _hairline: 1, _blurred: 1, _healed: 1, _inpainted: 0.6}


def paste(rng: Rng, host: Tones, piece: Piece) -> tuple[Tones, str]:
    """The host with the piece on it, and the name of the seam's finish."""
    finish = weighted(rng, _FINISHES)
    picture = finish(rng, host, piece._replace(donor=piece.donor.clip(0, 255)))
    return picture.clip(0, 255), finish.__name__.lstrip("_")


def declare(rng: Rng, picture: Tones, region: np.ndarray) -> Tones:
    """Draws the dividing line or white gap with which journals ask authors to declare a splice."""
    line, gap = outline(region), chance(rng, 0.45)
    if not gap and chance(rng, 0.4):
        line &= region
    else:
        line = cv2.dilate(line, NEIGHBOURS, iterations=between(rng, 0, 4 if gap else 1))
    level = background(picture)
    colour = 255 if gap or level < DARK else pick(rng, (0, 0, 30, level / 2))
    if not gap and chance(rng, 0.15):
        dash = between(rng, 4, 8)
        line = line * (np.add.outer(*map(np.arange, line.shape)) // dash % 3 > 0)
    return blend(picture, colour, line.astype(np.float32))
