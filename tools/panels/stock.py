"""What figures are composed from: real panels by kind and paper, drawn ones, graphics and words."""

import collections
import dataclasses
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from tools.panels import charts, drawn, photographs
from tools.panels.choices import BLACK, WHITE, near, resized, window
from tools.panels.labels import UNSURE, Labelled
from urn_jax.core.images import Pixels, image_files, read_image
from urn_jax.core.planes import scaled, shrunk
from urn_jax.data.degradations import to_uint8
from urn_jax.data.forge import Forge, Library
from urn_jax.data.forge.tools import (
    Rng,
    background,
    between,
    blend,
    chance,
    clouds,
    log_uniform,
    pick,
)
from urn_jax.panels.canvas import working_scale

_LARGEST = 512
_SMALLEST = 12
_FEWEST_KEPT, _MOST_KEPT = 8, 400
# For each kind, the share of families that are drawn or forged.
_MADE = {"blot": 0.3, "micrograph": 0.22, "photograph": 0.45, "flow": 0.55}


class Page(NamedTuple):
    """RGBA pixels as on the network's canvas, with each panel's x0, y0, x1, y1 and kind."""

    pixels: np.ndarray
    boxes: np.ndarray
    kinds: list[str]


@dataclasses.dataclass
class Supply:
    """Drawn pictures. Drawing costs more than placing, so each is used about `uses` times."""

    draw: Callable[[Rng], np.ndarray]
    uses: int
    kept: list[np.ndarray] = dataclasses.field(default_factory=list)

    def __call__(self, rng: Rng) -> np.ndarray:
        if len(self.kept) < _FEWEST_KEPT or chance(rng, 1 / self.uses):
            self.kept = [*self.kept[1 - _MOST_KEPT :], self.draw(rng)]
        return pick(rng, self.kept)


@dataclasses.dataclass(frozen=True)
class Stock:
    """Attributes:
    figures: The labelled figures, at the scale at which the finder would see them.
    real: For each kind, the pictures of each paper.
    made: For each kind, forged or drawn pictures.
    graphics: The labelled figures with their panels painted out.
    """

    figures: list[Page]
    real: Mapping[str, Sequence[Sequence[Pixels]]]
    made: Mapping[str, Supply]
    graphics: list[Pixels]
    scans: Supply
    charts: Supply
    words: Supply

    def family(self, rng: Rng, kind: str) -> Sequence[Pixels]:
        """Pictures that could stand side by side: mostly those of one paper."""
        if self.real.get(kind) and not chance(rng, _MADE[kind]):
            return pick(rng, self.real[kind])
        return [self.made[kind](rng) for _ in range(pick(rng, (1, 1, 5)))]


def gather(labelled: Sequence[Labelled], folders: Mapping[str, Sequence[str]]) -> Stock:
    """`folders` has, by kind, folders of bare panels with a sub-folder for each paper."""
    real: dict[str, dict[str, list[Pixels]]] = collections.defaultdict(dict)
    figures, graphics = [], []
    for figure in labelled:
        pixels = read_image(figure.path)
        scale, blanked = working_scale(pixels), pixels.copy()
        for box, kind in figure.boxes:
            (box.grown(4, 4) & box.around(pixels)).of(blanked)[:] = 255
            if kind != UNSURE and min(box.width, box.height) >= _SMALLEST:
                panel = shrunk(box.grown(-2, -2).of(pixels), _LARGEST).copy()
                real[kind].setdefault(figure.paper, []).append(panel)
        boxes = scale * np.array([box for box, _ in figure.boxes]).reshape(-1, 4)
        opaque = cv2.cvtColor(scaled(pixels, scale), cv2.COLOR_RGB2RGBA)
        figures.append(Page(opaque, boxes, [kind for _, kind in figure.boxes]))
        if (blanked[::4, ::4] < 200).mean() > 0.04:
            graphics.append(scaled(blanked, scale))
    for kind, names in folders.items():
        for path in (path for name in names for path in image_files(Path(name))):
            real[kind].setdefault(path.parent.name, []).append(shrunk(read_image(path), _LARGEST))
    papers = {kind: list(by_paper.values()) for kind, by_paper in real.items()}
    forge = Forge(Library.from_folders(folders.get("blot", ())))

    def forged(rng: Rng) -> Pixels:
        """Never with a declared splice, whose line or gap would make two panels."""
        while (forgery := forge.draw(rng, None, chance(rng, 0.8))).declared:
            pass
        return shrunk(forgery.example.image, _LARGEST)

    def scanned(rng: Rng) -> Pixels:
        source = pick(rng, pick(rng, papers["blot"])) if "blot" in papers else forged(rng)
        return drawn.as_raw_scan(rng, _toned(rng, source) if chance(rng, 0.6) else source)

    made = {
        "blot": Supply(forged, 10),
        "micrograph": Supply(drawn.draw_cells, 4),
        "photograph": Supply(photographs.draw, 6),
        "flow": Supply(drawn.draw_flow, 3),
    }
    charted, words = Supply(charts.draw_chart, 25), Supply(charts.draw_word, 100)
    return Stock(figures, papers, made, graphics, Supply(scanned, 3), charted, words)


def _fitted(rng: Rng, source: Pixels, width: int, height: int, zoom: float) -> Pixels:
    """A window on `source` of about the right shape, mirrored at random, at exactly this size."""
    aspect = width / height * log_uniform(rng, 0.75, 1.33)
    across = min(source.shape[1], len(source) * aspect) / zoom
    part = window(rng, source, across, across / aspect)
    return cv2.flip(resized(part, width, height), pick(rng, (1, 1, 0, -1)))


def _toned(rng: Rng, blot: Pixels) -> Pixels:
    """A blot at another exposure or in another stain. Some come out as white as the page."""
    grey = cv2.cvtColor(blot, cv2.COLOR_RGB2GRAY)
    sample, levels = np.sort(grey[::4, ::4], None), np.arange(256.0)[:, None]
    if sample[len(sample) // 2] < 100:
        levels = 255 - levels
    ink = (1 - levels / max(np.sort(levels[sample, 0])[int(0.7 * len(sample))], 1)) * rng.uniform(
        0.6, 1.4
    )
    paper, dye = pick(
        rng,
        [((between(rng, 238, 258),) * 3, BLACK)] * 5
        + [((between(rng, 110, 240),) * 3, BLACK)] * 3
        + [((between(rng, -30, 70),) * 3, WHITE)] * 4
        + [
            (near(rng, [(205, 215, 240), (170, 190, 215)], 10), (20, 30, 130)),
            (near(rng, [(245, 215, 225), (225, 215, 195)], 8), near(rng, [(170, 40, 80)], 30)),
            (near(rng, [(190, 100, 110), (90, 130, 200), (200, 170, 90)], 15), (70, 30, 60)),
            (near(rng, [(70, 30, 110), (30, 40, 130), (110, 40, 40)], 15), (255, 190, 150)),
            (BLACK, near(rng, [(255, 30, 30), (30, 255, 30), (255, 150, 60)], 20)),
        ],
    )
    return to_uint8(np.add(paper, ink * np.subtract(dye, paper))).take(grey, 0)


def blot(rng: Rng, family: Sequence[Pixels], width: int, height: int, tone: int | None) -> Pixels:
    """One strip. Strips with the same `tone` are stained alike. Some are crudely spliced."""

    def piece() -> Pixels:
        sources = (pick(rng, family) for _ in range(3))
        source = min(sources, key=lambda x: abs(np.log(x.shape[1] / len(x) * height / width)))
        if chance(rng, 0.5) and 0.4 < source.shape[1] / len(source) * height / width < 2.5:
            return resized(source, width, height)
        if source.shape[1] / len(source) < width / height / 2:
            source = shrunk(source, 2 * width)
            source = cv2.hconcat([source, cv2.flip(source, 1)])
        return _fitted(rng, source, width, height, pick(rng, (1, 1, 1, 1.3)))

    strip = piece()
    if chance(rng, 0.15):
        empty = (clouds(rng, (1, width), (1, width // 3 + 1)) * 6 + 2).clip(0, 1)
        membrane = background(strip.mean(-1))
        strip = to_uint8(blend(np.float32(strip), membrane, rng.uniform(0.85, 1) * empty))
    if chance(rng, 0.22):
        x, y = between(rng, 0.15 * width, 0.85 * width), between(rng, 0.3 * height, 0.7 * height)
        lanes = np.s_[:, x : x + between(rng, 8, width)]
        part = pick(rng, (np.s_[:, x:], np.s_[:, :x], lanes, np.s_[y:], np.s_[y // 2 :, lanes[1]]))
        donor = piece()[part].astype(np.float32)
        step = np.median(strip[::3, ::3]) - np.median(donor[::3, ::3]) + rng.normal(0, 30)
        strip[part] = (donor + step * chance(rng, 0.7)).clip(0, 244)
    return strip if tone is None else _toned(np.random.default_rng(tone), strip)


def recoloured(rng: Rng, pixels: Pixels) -> Pixels:
    """With its channels exchanged, mixed or scaled, as other dyes and cameras would give."""
    order = rng.permutation(np.eye(3)) if chance(rng, 0.4) else np.eye(3)
    greyness = pick(rng, (0, 0, 0, 0.4, 1))
    mix = (1 - greyness) * order + greyness / 3
    brightest = np.clip(170 / (1 + pixels[::8, ::8].mean()), 1, 3)
    gain = log_uniform(rng, 0.75, brightest) * rng.normal(1, 0.04 * (greyness < 1), (3, 1))
    return cv2.transform(pixels, gain * mix)


def picture(rng: Rng, family: Sequence[Pixels], kind: str, width: int, height: int) -> Pixels:
    """One micrograph, photograph or flow plot."""
    source = pick(rng, family)
    if kind == "flow":
        return resized(source, width, height)
    if chance(rng, 0.5):
        source = source.swapaxes(0, 1)
    whole = kind == "photograph"
    if whole and 0.7 < source.shape[1] / len(source) * height / width < 1.4:
        return resized(source, width, height)
    return _fitted(rng, source, width, height, log_uniform(rng, 1, 1.15 if whole else 1.8))
