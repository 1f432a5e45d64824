"""Drawn figures, and documents that hold them."""

import io
import zlib

import cv2
import numpy as np
import pikepdf
from pikepdf import Name
from PIL import Image

from urn_jax.data.forge.drawn import draw_blot
from urn_jax.documents.boxes import Box


def blot(seed, shape=(48, 220)):
    """A pristine blot on a grey membrane, with some grain."""
    rng = np.random.default_rng(seed)
    grain = cv2.GaussianBlur(rng.normal(0, 6, shape), (0, 0), 0.9)
    grey = (0.8 * draw_blot(rng, shape) + grain).clip(0, 255).astype(np.uint8)
    return np.dstack([grey] * 3)


def spliced(seed, shape=(48, 220)):
    """With a plain junction down the middle."""
    left, right, half = blot(seed, shape), blot(seed + 1000, shape), shape[1] // 2
    right = (right + (np.median(left) - np.median(right) - 12)).clip(0, 255).astype(np.uint8)
    return np.hstack([left[:, :half], right[:, half:]])


def figure(panels):
    """A stack of labelled panels, every other one framed, beside a bar chart. Also their boxes."""
    width = max(panel.shape[1] for panel in panels)
    page = np.full((max(sum(len(p) + 14 for p in panels) + 50, 200), width + 330, 3), 255, np.uint8)
    boxes, top = [], 36
    for number, panel in enumerate(panels):
        box = Box(90, top, 90 + panel.shape[1], top + len(panel))
        box.grown(2, 2).of(page)[:] = 255 * (number % 2 == 0)
        box.of(page)[:] = panel
        cv2.putText(page, f"Prot {number + 1}", (12, top + 22), 0, 0.6, (0, 0, 0), 1, cv2.LINE_AA)
        boxes, top = [*boxes, box], box.y1 + 14
    cv2.putText(page, "0    1    2    4 h", (100, 24), 0, 0.6, (0, 0, 0), 1, cv2.LINE_AA)
    cv2.polylines(page, [np.add([(0, 36), (0, 180), (170, 180)], (width + 140, 0))], 0, (0, 0, 0))
    for i, height in enumerate((50, 120, 85)):
        page[180 - height : 180, width + 155 + 52 * i :][:, :36] = (60, 110, 180)
    return page, boxes


def png(pixels):
    Image.fromarray(pixels).save(buffer := io.BytesIO(), "PNG")
    return buffer


class Pdf:
    """Pages of 600×800 points. Content is given in PDF's own operators."""

    def __init__(self):
        self.file, self.objects = pikepdf.new(), {}

    def _named(self, stream):
        self.objects[name := f"/X{len(self.objects)}"] = stream
        return f"{name} Do"

    def stream(self, pixels, **entries):
        space = {1: Name.DeviceGray, 3: Name.DeviceRGB, 4: Name.DeviceCMYK}
        defaults = {"Subtype": Name.Image, "BitsPerComponent": 8, "Filter": Name.FlateDecode}
        defaults |= {"Width": pixels.shape[1], "Height": len(pixels)}
        defaults["ColorSpace"] = space[np.atleast_3d(pixels).shape[2]]
        return self.file.make_stream(zlib.compress(pixels.tobytes()), **(defaults | entries))

    def image(self, pixels, left=50, top=50, pitch=0.5, **entries):
        width, height = pitch * pixels.shape[1], pitch * len(pixels)
        drawn = self._named(self.stream(pixels, **entries))
        return f"q {width} 0 0 {height} {left} {800 - top - height} cm {drawn} Q "

    def form(self, content, **entries):
        entries = {"BBox": [0, 0, 600, 800], "Resources": {"/XObject": self.objects}, **entries}
        return self._named(self.file.make_stream(content.encode(), Subtype=Name.Form, **entries))

    def page(self, content, **entries):
        page = self.file.add_blank_page(page_size=(600, 800))
        page.Contents = self.file.make_stream(content.encode())
        page.Resources = pikepdf.Dictionary(XObject=self.objects)
        for key, value in entries.items():
            page.obj[f"/{key}"] = value
        return self

    def save(self, path, **options):
        self.file.save(path, **options)
        return str(path)
