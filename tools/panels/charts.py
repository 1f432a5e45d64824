"""Graphics and words, which the finder must leave alone."""

import string
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image, ImageDraw, ImageFont

from tools.panels.choices import any_colour, any_grey
from urn_jax.core.images import Pixels
from urn_jax.data.forge.tools import Rng, between, chance, clouds, log_uniform, pick, weighted

_FONTS = ("DejaVuSans", "DejaVuSans-Bold", "DejaVuSans-Oblique", "STIXGeneral", "STIXGeneralBol")
COLOUR_MAPS = (
    *("viridis", "magma", "jet", "hot", "Greys", "Reds", "Blues", "YlOrRd"),
    *("bwr", "coolwarm", "RdBu", "RdYlBu", "RdYlGn"),
)


def _word(rng: Rng) -> str:
    letters = pick(rng, (string.ascii_letters, string.ascii_uppercase, string.digits, "+-–"))
    return "".join(pick(rng, letters) for _ in range(pick(rng, (1, 1, 2, 3, 4, 5, 6, 8))))


def draw_word(rng: Rng) -> np.ndarray:
    """The ink of a random word, from 0 to 255."""
    path = Path(matplotlib.get_data_path(), "fonts", "ttf", f"{pick(rng, _FONTS)}.ttf")
    font, word = ImageFont.truetype(path, 24), _word(rng)
    image = Image.new("L", (int(font.getlength(word)) + 2, 28))
    ImageDraw.Draw(image).text((1, 0), word, 255, font)
    return np.asarray(image)


def _fills(rng: Rng, count: int) -> np.ndarray:
    choose = pick(rng, (any_grey, any_colour))
    return np.array([choose(rng) for _ in range(count)]) / 255


def _bars(rng: Rng, axes: Axes) -> None:
    count, edge = between(rng, 2, 12), pick(rng, ("k", "none"))
    draw, hatch = pick(rng, (axes.bar, axes.barh)), pick(rng, (None, None, None, "////", "..."))
    start = np.zeros(count)
    for _ in range(pick(rng, (1, 1, 3))):
        values, fill = rng.uniform(0.1, 1, count), _fills(rng, pick(rng, (1, count)))
        draw(range(count), values, 0.8, start, color=fill, edgecolor=edge, hatch=hatch)
        start = start + values


def _curves(rng: Rng, axes: Axes) -> None:
    count, marker = pick(rng, ((6, "o"), (9, "s"), (40, ""), (400, "")))
    for fill in _fills(rng, between(rng, 1, 5)):
        values = rng.normal(size=count).cumsum()
        axes.plot(values, marker=marker, color=fill, label=_word(rng))
        if chance(rng, 0.3):
            axes.fill_between(range(count), values - 1, values + 1, color=fill, alpha=0.4)
    if chance(rng, 0.4):
        axes.legend()


def _points(rng: Rng, axes: Axes) -> None:
    """Scatter plots have fewer and larger marks than flow plots, or stand in columns."""
    columns = chance(rng, 0.5)
    for place, fill in enumerate(_fills(rng, between(rng, 1, 5))):
        x, y = rng.normal(size=(2, int(log_uniform(rng, 6, 90))))
        axes.scatter(place + x / 8 if columns else x + y, y, log_uniform(rng, 6, 30), [fill])
        if columns and chance(rng, 0.5):
            axes.violinplot(y, [place])


def _clusters(rng: Rng, axes: Axes) -> None:
    """Embeddings and volcano plots have as many marks as a flow plot, coloured by group."""
    if chance(rng, 0.4):
        x = rng.standard_t(5, 1500)
        y = abs(x) * rng.gamma(2, 1, 1500)
        colours = np.where((y > 3)[:, None], _fills(rng, 2)[np.int8(x > 0)], rng.uniform(0, 0.7))
        axes.scatter(x, y, log_uniform(rng, 3, 12), colours, linewidths=0)
        return
    for _ in range(between(rng, 5, 12)):
        x, y = rng.normal(0, 5, (2, 1)) + rng.normal(size=(2, 2)) @ rng.uniform(-1, 1, (2, 250))
        axes.plot(x, y, ".", color=np.divide(any_colour(rng), 255), ms=rng.uniform(1, 4))


def _steps(rng: Rng, axes: Axes) -> None:
    """Survival curves, or box plots."""
    if chance(rng, 0.5):
        fill = {"facecolor": _fills(rng, 1)[0]}
        axes.boxplot(rng.normal(size=(20, between(rng, 2, 8))), patch_artist=True, boxprops=fill)
        return
    for fill in _fills(rng, between(rng, 2, 4)):
        axes.step(np.sort(rng.random(30)), np.linspace(1, rng.random(), 30), color=fill, marker="|")


def _heat_map(rng: Rng, axes: Axes) -> None:
    shape = int(log_uniform(rng, 1, 160)), int(log_uniform(rng, 3, 24))
    values = rng.normal(size=shape) + rng.normal(size=(shape[0], 1)) + rng.normal(size=shape[1])
    mesh = axes.pcolormesh(values, cmap=pick(rng, COLOUR_MAPS), edgecolor=pick(rng, ("none", "w")))
    axes.figure.colorbar(mesh, location=pick(rng, ("right", "top")), aspect=between(rng, 5, 20))


def _surface(rng: Rng, axes: Axes) -> None:
    values = clouds(rng, (40, 40), (between(rng, 10, 30),) * 2)
    axes.contourf(values, between(rng, 4, 14), cmap=pick(rng, COLOUR_MAPS))


def _pie(rng: Rng, axes: Axes) -> None:
    count = between(rng, 2, 8)
    axes.pie(rng.random(count), colors=_fills(rng, count).tolist())


def draw_chart(rng: Rng) -> Pixels:
    figure = Figure(rng.uniform(2, 3.6, 2).tolist(), dpi=80)
    canvas = FigureCanvasAgg(figure)
    axes = figure.add_axes((0.18, 0.16, 0.74, 0.76), facecolor=pick(rng, ("w", "w", "w", "0.92")))
    axes.spines[["top", "right"]].set_visible(chance(rng, 0.5))
    axes.grid(chance(rng, 0.2))
    axes.set(xlabel=_word(rng), ylabel=_word(rng))
    odds = {_bars: 2, _curves: 3, _points: 3, _clusters: 3, _steps: 2, _heat_map: 2}
    weighted(rng, odds | {_surface: 1, _pie: 1})(rng, axes)
    canvas.draw()
    return np.asarray(canvas.buffer_rgba())[..., :3].copy()
