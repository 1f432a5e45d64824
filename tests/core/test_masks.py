import numpy as np
import pytest
from matplotlib.image import imsave
from PIL import Image

from urn_jax.core.errors import InputError
from urn_jax.core.masks import read_mask

BLACK, WHITE, RED, CLEAR = (0, 0, 0), (255, 255, 255), (255, 0, 0), (0, 0, 0, 0)


def marked(*windows):
    mask = np.zeros((60, 80), bool)
    for window in windows:
        mask[window] = True
    return mask


def as_type(dtype, scale=1):
    return lambda path, mask: Image.fromarray((mask * scale).astype(dtype)).save(path)


def painted(mark, ground):
    return lambda path, mask: Image.fromarray(np.uint8([ground, mark])[mask * 1]).save(path)


def palette(mark, ground):
    def save(path, mask):
        image = Image.fromarray(mask.astype(np.uint8))
        image.putpalette([*ground, *mark])
        image.save(path)

    return save


def colour_map(name):
    return lambda path, mask: imsave(path, mask, cmap=name)


BRIGHT = {
    "01.png": as_type(np.uint8),
    "255.png": as_type(np.uint8, 255),
    "bits.png": as_type(bool),
    "16.png": as_type(np.uint16),
    "float.tif": as_type(np.float32),
    "lossy.jpg": painted(WHITE, BLACK),
    "white_layer.png": painted((*WHITE, 255), CLEAR),
    "black_layer.png": painted((*BLACK, 255), CLEAR),
}
COLOUR_ON_DARK = {
    "labelme.png": palette((128, 0, 0), BLACK),
    "red.png": painted(RED, BLACK),
    "highlighter.png": painted((*RED, 128), CLEAR),
    **{f"{name}.png": colour_map(name) for name in ("viridis", "jet", "magma")},
}
COLOUR_ON_WHITE = {
    "palette_on_white.png": palette((0, 0, 255), WHITE),
    "red_on_white.png": painted(RED, WHITE),
    "red_on_white.jpg": painted(RED, WHITE),
    "yellow_on_white.png": painted((255, 255, 0), WHITE),
    "Reds.png": colour_map("Reds"),
}
REVERSED = {
    "white_on_blue.png": painted(WHITE, (0, 0, 160)),
    "black_on_white.png": painted(BLACK, WHITE),
    "black_on_white.jpg": painted(BLACK, WHITE),
    "pencil.png": painted((120, 120, 120), (250, 250, 250)),
    "10.png": lambda path, mask: as_type(np.uint8)(path, ~mask),
    "erased.png": painted(CLEAR, (*BLACK, 255)),
    "Greys.png": colour_map("Greys"),
}
SMALL = {
    "empty": marked(),
    "junction": marked(np.s_[:, 13:20]),
    "patch in a corner": marked(np.s_[:15, :20]),
    "cross": marked(np.s_[:, 13:20], np.s_[30:37]),
    "island": marked(np.s_[10:50, 15:60]),
    "pixel": marked(np.s_[8:10, 8:10]),
}
LARGE = {
    "junction at the edge": marked(np.s_[:, :7]),
    "most lanes": marked(np.s_[:, 12:]),
    "inner lanes": marked(np.s_[:, 5:75]),
    "outer lanes": marked(np.s_[:, :15], np.s_[:, 65:]),
    "corner": marked(np.s_[5:, 5:]),
    "all but a frame": marked(np.s_[1:-1, 1:-1]),
}
USUAL = BRIGHT | COLOUR_ON_DARK | COLOUR_ON_WHITE


@pytest.mark.parametrize(
    ("savers", "masks"),
    [
        (USUAL | REVERSED, SMALL),
        (USUAL, LARGE),
        (COLOUR_ON_DARK, {"ground": ~SMALL["island"], "all": marked(np.s_[:, 4:])}),
    ],
    ids=["small", "large", "surrounding"],
)
def test_masks_mean_the_same_however_they_are_saved(tmp_path, savers, masks):
    for name, save in savers.items():
        for shape, mask in masks.items():
            if (name[-3:], shape) != ("jpg", "pixel"):
                save(tmp_path / name, mask)
                np.testing.assert_array_equal(read_mask(tmp_path / name), mask, f"{name}: {shape}")


@pytest.mark.parametrize(
    "colours",
    [[0, 1, 2], [1, 2, 3], [WHITE, RED, (0, 0, 255)], [WHITE, RED, BLACK], [BLACK, RED, WHITE]],
    ids=str,
)
def test_every_class_is_marked(tmp_path, colours):
    classes = marked(np.s_[:, 10:17]) + 2 * marked(np.s_[:, 50:57])
    Image.fromarray(np.uint8(colours)[classes]).save(tmp_path / "m.png")
    np.testing.assert_array_equal(read_mask(tmp_path / "m.png"), classes > 0)


@pytest.mark.parametrize(("black", "share"), [(np.s_[20:, 40:], "67%"), (np.s_[:, :4], "95%")])
def test_a_mask_that_could_mean_either_is_refused(tmp_path, black, share):
    painted(BLACK, WHITE)(tmp_path / "m.png", marked(black))
    with pytest.raises(InputError, match=rf"m\.png: one colour has {share}.*red on black"):
        read_mask(tmp_path / "m.png")


def test_marks_drawn_on_the_picture_are_refused(tmp_path, rng):
    picture = rng.normal(200, 4, (60, 80, 1)).repeat(3, -1).astype(np.uint8)
    picture[SMALL["junction"]] = RED
    Image.fromarray(picture).save(tmp_path / "m.png")
    with pytest.raises(InputError, match=r"m\.png: not a mask"):
        read_mask(tmp_path / "m.png")
