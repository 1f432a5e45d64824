"""A PDF page's text as paragraphs, and the rest of its ink, from which labels are read."""

import contextlib
import itertools
import re
from collections.abc import Iterator

import cv2
import numpy as np
from pypdfium2 import raw

from urn_jax.core.boxes import Box
from urn_jax.documents.geometry import QUARTER_TURN, Matrix, Rect, affine, bounds, hull, onto
from urn_jax.documents.labels import captions
from urn_jax.documents.labels.sheets import Sheet, Text
from urn_jax.documents.pdf.painting import Painting

# In heights of a line of type:
_WORD_GAP = 0.15  # A wider gap parts words,
_COLUMN_GAP = 1.2  # and this one parts lines. A justified line's spaces are narrower.
_LETTER_GAP = 0.6  # A panel's letter stands this far from other lettering.
_LEADING = 0.6  # The lines of a paragraph are no further apart.
_SAME_TYPE = 0.25  # Lines of one font differ by less.
_STEP = 5  # Where a paragraph's edge moves this far, it is flowing around something.

_LETTERING, _FEW_LINES = 40, 8  # So few characters in so many lines are no running text.
_MARGIN_NOTE = 150  # A note such as "Downloaded from …" has fewer characters, and may run sideways.

_HEAD = re.compile(r"fig(?:ure|\.)(?=S?\d)", re.IGNORECASE)

_SKETCH_SIDE = 600  # The ink is looked at in pixels of about a point and a half.
_INK_LEVEL = 225  # A tint behind a figure and its caption is lighter.
_SPECK_GAP = np.ones((7, 7), np.uint8)  # Ink within ten points or so counts as one mark.
_SLIVER = 15  # Pictures of fewer points across may be strips of one, and count as ink.
_WHITE = (255, 255, 255, 255)


def sheet(painting: Painting) -> Sheet:
    displayed = onto((0, 0, *painting.page.get_size()))
    characters, boxes, spaced = _characters(painting)
    upright = _upright(boxes, displayed)
    page = bounds(upright @ displayed)
    places = [stored.place for stored in painting.pictures]
    pictures = [bounds(upright @ onto(p)) for p in places if p[0] < p[2] and p[1] < p[3]]
    lines = list(_lines(characters, _mapped(upright, boxes), spaced))
    if not pictures and not any(captions.label_of(line.words) for line in lines):
        return Sheet(page, [], [], [])
    scale = _SKETCH_SIDE / max(page)
    ink = _ink(painting, np.linalg.inv(upright) @ onto(page), np.multiply(page[2:], scale))

    def within(place: Rect) -> np.ndarray:
        x0, y0, x1, y1 = np.multiply(place, scale).clip(0).astype(int).tolist()
        return Box(x0, y0, x1 + 1, y1 + 1).of(ink)

    # Some files hold an earlier proof's text, clipped out of sight.
    lines = [line for line in lines if within(line.place).any()]
    for line in lines:
        within(line.place)[:] = 0
    # A manuscript's line numbers would part every line from the next.
    texts = _paragraphs([line for line in lines if not line.words.isdigit()])
    for place in pictures:
        if min(place[2] - place[0], place[3] - place[1]) < _SLIVER:
            within(place)[:] = 1
    _, _, spots, _ = cv2.connectedComponentsWithStats(
        cv2.morphologyEx(ink, cv2.MORPH_CLOSE, _SPECK_GAP)
    )
    marks = [hull([np.divide((x, y, x + w, y + h), scale)]) for x, y, w, h, _ in spots[1:].tolist()]
    return Sheet(page, pictures, texts, marks, upright)


def _ink(painting: Painting, frame: Matrix, size: np.ndarray) -> np.ndarray:
    """Where anything but a picture darkens the page."""
    chosen = np.ones(len(painting), bool)
    chosen[[stored.turn for stored in painting.pictures]] = False
    width, height = size.clip(1).astype(int).tolist()
    grey = cv2.cvtColor(
        painting.render(chosen, frame, (width, height), _WHITE), cv2.COLOR_RGBA2GRAY
    )
    return np.asarray(grey < _INK_LEVEL, np.uint8)


def _characters(painting: Painting) -> tuple[str, np.ndarray, np.ndarray]:
    """The printed characters in the order of the file, their boxes, and which follow a space."""
    characters, boxes, spaced, box, after_space = [], [], [], raw.FS_RECTF(), False
    with contextlib.closing(painting.page.get_textpage()) as page:
        text = page.raw
        for index in range(page.count_chars()):
            character = chr(min(raw.FPDFText_GetUnicode(text, index), 0xFFFD))
            if not character.isspace() and raw.FPDFText_GetLooseCharBox(text, index, box):
                characters.append(character)
                boxes.append((box.left, box.bottom, box.right, box.top))
                spaced.append(after_space)
            after_space = character.isspace()
    return "".join(characters), _mapped(painting.to_page, np.array(boxes)), np.array(spaced, bool)


def _mapped(matrix: Matrix, boxes: np.ndarray) -> np.ndarray:
    """Rectangles under a map that turns them by quarters."""
    corners = boxes.reshape(-1, 2, 2) @ matrix[:2, :2].T + matrix[:2, 2]
    return np.hstack([corners.min(1), corners.max(1)])


def _upright(boxes: np.ndarray, displayed: Matrix) -> Matrix:
    """The quarter turn after which most of the text runs to the right, as on a landscape page."""
    dx, dy = np.diff(boxes[:, :2] + boxes[:, 2:], axis=0).T
    votes = [
        np.sum(step > np.abs(other)) for step, other in ((dx, dy), (-dy, dx), (-dx, dy), (dy, dx))
    ]
    quarters = int(np.argmax(votes)) if max(votes) > _MARGIN_NOTE else 0
    turn = np.linalg.matrix_power(QUARTER_TURN, quarters)
    left, top, _, _ = bounds(turn @ displayed)
    return np.asarray(affine(1, 0, 0, 1, -left, -top) @ turn)


def _lines(characters: str, boxes: np.ndarray, spaced: np.ndarray) -> Iterator[Text]:
    """PDFium's own line ends run a figure's lettering and its caption together."""
    before, after = boxes[:-1], boxes[1:]
    heights = np.maximum(before[:, 3] - before[:, 1], after[:, 3] - after[:, 1]).clip(0.1)
    gaps = (after[:, 0] - before[:, 2]) / heights
    level = (
        np.minimum(before[:, 3], after[:, 3])
        > np.maximum(before[:, 1], after[:, 1]) + 0.25 * heights
    )
    # Text that runs sideways is kept in one piece, or each of its letters would be a panel's.
    widths = (before[:, 2] - before[:, 0]).clip(0.1)
    sideways = (np.abs(after[:, ::2] - before[:, ::2]).max(1) < 0.2 * widths) & (
        np.maximum(after[:, 1] - before[:, 3], before[:, 1] - after[:, 3]) < 0.6 * widths
    )
    # The letters of a ligature share one box, so a gap may be a little below nothing.
    follows = sideways | (level & (np.abs(gaps) <= _COLUMN_GAP))
    for head in _HEAD.finditer(characters):  # A narrow caption's first line may be stretched.
        follows[head.end() - 1] |= level[head.end() - 1]
    starts = [0, *(np.flatnonzero(~follows) + 1).tolist()]
    for start, stop in itertools.pairwise([*starts, len(boxes)] if len(boxes) else []):
        if stop - start > 1 and gaps[start] > _LETTER_GAP:
            yield Text(characters[start], hull(boxes[start : start + 1]))
            start += 1
        spaces = spaced[start + 1 : stop] | (gaps[start : stop - 1] > _WORD_GAP)
        rest = (
            " " * space + c
            for space, c in zip(spaces.tolist(), characters[start + 1 : stop], strict=True)
        )
        x0, top, x1, bottom = hull(boxes[start:stop])
        if x1 - x0 > bottom - top:  # Symbols and indices reach out of their line.
            top, bottom = np.sort(boxes[start:stop, 1::2], axis=0)[(stop - start) // 2].tolist()
        yield Text(characters[start] + "".join(rest), (x0, top, x1, bottom))


def _paragraphs(lines: list[Text]) -> list[Text]:
    groups: list[list[Text]] = []
    for line in lines:
        if groups and _continues(groups[-1], line):
            groups[-1].append(line)
        else:
            groups.append([line])
    return [Text(_joined(group), hull([line.place for line in group])) for group in groups]


def _joined(lines: list[Text]) -> str:
    """Parts of one line, such as a caption's head and its title, are not parted by a line end."""
    ends = ["\n" if b.place[0] < a.place[2] else " " for a, b in itertools.pairwise(lines)]
    return "".join(line.words + end for line, end in zip(lines, [*ends, ""], strict=True))


def _continues(paragraph: list[Text], line: Text) -> bool:
    last = paragraph[-1]
    (_, top, right, bottom), (x0, y0, x1, y1) = last.place, line.place
    height, is_caption = bottom - top, bool(captions.label_of(paragraph[0].words))
    if abs(y1 - y0 - height) > _SAME_TYPE * height and not (is_caption and len(paragraph) == 1):
        return False
    # A lone letter is a panel's, unless it begins a line of running text.
    is_running = sum(len(other.words) for other in paragraph[-_FEW_LINES:]) > _LETTERING
    if captions.letter_of(line.words) and not is_running:
        return False
    if abs(y0 - top) < height / 2:
        return 0 <= x0 - right < 3 * height and (is_caption or is_running)
    # "… as shown in" runs on into "Figure 2. We then …".
    ends_sentence = captions.plain_words(last.words) < 3 or last.words.endswith((".", ":"))
    if captions.letter_of(paragraph[0].words) or (ends_sentence and captions.label_of(line.words)):
        return False
    left, _, far, _ = hull([other.place for other in paragraph])
    steps_aside = len(paragraph) > 1 and max(abs(x0 - left), x1 - far) > _STEP * height
    return top < y0 < bottom + _LEADING * height and x0 < far and x1 > left and not steps_aside
