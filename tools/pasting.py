"""Pastes part of one photograph into another, as a forger with a lasso tool would."""

import cv2
import numpy as np

from urn_jax.core.images import Mask, Pixels
from urn_jax.core.planes import smooth
from urn_jax.data import degradations
from urn_jax.data.forge.tools import Rng, blend, log_uniform, pick


def pasted(rng: Rng, host: Pixels, donor: Pixels) -> tuple[Pixels, Mask]:
    """A lasso of 0.3% to 70% of the host, perhaps mirrored, resized, stretched and rotated."""
    height, width = host.shape[:2]
    radius = (log_uniform(rng, 0.003, 0.7) * height * width / np.pi) ** 0.5
    angles, aspect = np.linspace(0, 2 * np.pi, 40, endpoint=False), log_uniform(rng, 0.6, 1.6)
    reach = radius * (1 + sum(rng.normal(0, 0.13) * np.sin(k * angles + k) for k in (2, 3, 5)))
    centre = rng.uniform(0.2, 0.8, 2) * (width, height)
    rim = centre + np.stack([np.cos(angles) * aspect, np.sin(angles) / aspect], 1) * reach[:, None]
    mask = cv2.fillPoly(np.zeros((height, width), np.uint8), [rim.astype(np.int32)], 1)
    scales = np.full(2, log_uniform(rng, 0.25, 1.4) if rng.random() < 0.6 else 1.0)
    scales[0] *= log_uniform(rng, 0.8, 1.25) if rng.random() < 0.2 else 1
    donor = cv2.resize(donor, None, None, *scales, cv2.INTER_AREA)[:, :: pick(rng, (1, 1, -1))]
    # Forgers cut out objects, so the busier of a few places is taken.
    places = rng.uniform(0.25, 0.75, (3, 2)) * donor.shape[1::-1]
    place = max(places.astype(int), key=lambda p: donor[p[1] - 12 :, p[0] - 12 :][:24, :24].std())
    turn = cv2.getRotationMatrix2D(
        place.astype(float), rng.normal(0, 25) * (rng.random() < 0.15), 1
    )
    turn[:, 2] += centre.round() - place
    moved = cv2.warpAffine(donor.copy(), turn, (width, height), flags=cv2.INTER_CUBIC)
    mask &= cv2.warpAffine(np.ones(donor.shape[:2], np.uint8), turn, (width, height), flags=0)
    alpha = smooth(mask.astype(np.float32), rng.uniform(0.3, 1.2))
    return degradations.to_uint8(blend(host.astype(np.float32), moved, alpha)), mask > 0
