"""Hard negatives from the bench: sharp things that honest blots and gels are full of."""

import cv2
import numpy as np

from urn_jax.core.planes import smooth
from urn_jax.data.forge.tools import (
    DARK,
    Rng,
    Tones,
    anywhere,
    background,
    between,
    blank,
    blend,
    chance,
    clouds,
    ink,
    log_uniform,
    pick,
)


def bubble(rng: Rng, picture: Tones) -> Tones:
    """Air under the membrane or in the gel: a round spot with no signal, often with a rim.

    Unlike an erased band, it is round, and keeps the grain.
    """
    rows, columns = np.indices(picture.shape[:2], np.float32)
    soft, level, strength = smooth(picture, 1.5), background(picture), ink(picture)
    for _ in range(pick(rng, (1, 1, 2, 4))):
        row, column = max((anywhere(rng, picture) for _ in range(3)), key=lambda p: strength[p])
        radius = log_uniform(rng, 2, np.clip(0.4 * min(picture.shape[:2]), 3, 18))
        distance = np.hypot(
            (rows - row) * np.float32(log_uniform(rng, 0.8, 1.25)), columns - column
        )
        outside = (distance - np.float32(radius)) / np.float32(rng.uniform(0.6, 1.8))
        paler = rng.uniform(0, 22) * (-1 if level < DARK else 1)
        lift = np.float32(rng.uniform(0.4, 1)) * (np.float32(level + paler) - soft)
        picture = blend(picture, picture + lift, (1 - np.tanh(outside)) / 2)
        rim = np.float32(pick(rng, (0, 1)) * rng.uniform(0.05, 0.5))
        picture = blend(picture, pick(rng, (0, 0, 255)), rim * np.exp(-np.minimum(outside**2, 30)))
    return picture


def wells(rng: Rng, picture: Tones) -> Tones:
    """The row of slots that a comb left in a gel, hollow or filled."""
    marks, pitch = blank(picture), log_uniform(rng, 12, 60)
    top, tilt = rng.uniform(0, 0.5) * len(marks), rng.normal(0, 0.015)
    size = pitch * rng.uniform(0.55, 0.85), pitch * rng.uniform(0.12, 0.45)
    stroke = pick(rng, (cv2.FILLED, cv2.FILLED, 1, 2))
    for left in np.arange(-rng.uniform(0, pitch), marks.shape[1], pitch):
        corner = np.array([left, top + tilt * left])
        corners = (np.rint(point).astype(int).tolist() for point in (corner, corner + size))
        cv2.rectangle(marks, *corners, between(rng, 150, 255), stroke)
    alpha = smooth(marks / np.float32(255), rng.uniform(0.7, 1.8)) * rng.uniform(0.08, 0.6)
    return blend(picture, pick(rng, (0, 255)), alpha * (1 + 0.2 * clouds(rng, marks.shape, (5, 7))))


def specks(rng: Rng, picture: Tones) -> Tones:
    """Dust, and precipitated antibody."""
    marks = blank(picture)
    for _ in range(between(rng, 1, 8)):
        cv2.circle(marks, anywhere(rng, picture)[::-1], between(rng, 0, 3), 255, cv2.FILLED)
    alpha = smooth(marks / np.float32(255), rng.uniform(0.4, 1.2)) * rng.uniform(0.2, 1)
    return blend(picture, 255 if background(picture) < DARK else 0, alpha)


def scratch(rng: Rng, picture: Tones) -> Tones:
    """A scratch or a hair: a thin curve with the same picture on both sides."""
    start, end = (np.array(anywhere(rng, picture)[::-1]) for _ in range(2))
    t = np.linspace(0, 1, 16)[:, None]
    points = start + t * (end - start) + t * (1 - t) * rng.normal(0, 25, 2)
    marks = cv2.polylines(blank(picture), [points.astype(np.int32)], False, 255, 1, cv2.LINE_AA)
    alpha = smooth(marks / np.float32(255), rng.uniform(0.4, 1.2)) * rng.uniform(0.1, 0.7)
    return blend(picture, pick(rng, (0, 255)), alpha)


def streak(rng: Rng, picture: Tones) -> Tones:
    """A scanner's faint, straight line, with the same picture on both sides."""
    marks, (row, column) = blank(picture), anywhere(rng, picture)
    marks[np.s_[row] if chance(rng, 0.5) else np.s_[:, column]] = 1
    alpha = smooth(marks.astype(np.float32), rng.uniform(0.3, 1.2)) * rng.uniform(0.02, 0.15)
    return blend(picture, pick(rng, (0, 255)), alpha)


def gel_edge(rng: Rng, picture: Tones) -> Tones:
    """The soft, uneven border of a membrane or film, near a side."""
    turns = between(rng, 0, 3)
    side = np.ascontiguousarray(np.rot90(picture, turns))
    height, width = side.shape[:2]
    edge = rng.uniform(0.03, 0.2) * height + rng.normal(0, 0.05) * np.arange(width)
    edge = edge + rng.uniform(1, 3) * clouds(rng, (1, width), (1, 16))
    distance = (np.arange(height)[:, None] - edge).astype(np.float32) / rng.uniform(1.2, 4)
    shade = rng.normal(0, 25) * (1 - np.tanh(distance)) / 2
    shade -= rng.uniform(0, 25) * np.exp(-np.minimum(distance**2, 30))
    return np.ascontiguousarray(np.rot90(blend(side, side + 1, shade), -turns))


def saturation(rng: Rng, picture: Tones) -> Tones:
    """Levels pulled in until the bands are flat, with hard rims."""
    low = rng.uniform(20, 110)
    pivot = max(background(picture), low + 40)
    return ((picture - low) * (pivot / (pivot - low))).clip(0, 255)


CHANCES = {
    bubble: 0.07,
    wells: 0.03,
    specks: 0.04,
    gel_edge: 0.05,
    scratch: 0.05,
    streak: 0.03,
    saturation: 0.07,
}
