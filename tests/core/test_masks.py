import numpy as np
import pytest
from PIL import Image

from urn_jax.core.masks import read_mask


def palette(mask, colours):
    image = Image.fromarray(mask.astype(np.uint8))
    image.putpalette(colours)
    return image


MASKS = {
    "01.png": lambda m: Image.fromarray(m.astype(np.uint8)),
    "255.png": lambda m: Image.fromarray(m.astype(np.uint8) * 255),
    "bits.png": Image.fromarray,
    "16.png": lambda m: Image.fromarray(m.astype(np.uint16)),
    "float.tif": lambda m: Image.fromarray(m.astype(np.float32)),
    "labelme.png": lambda m: palette(m, [0, 0, 0, 128, 0, 0]),
    "red.png": lambda m: Image.fromarray(m[..., None] * np.uint8([255, 0, 0])),
    "layer.png": lambda m: Image.fromarray(np.dstack([0 * m + 255, m * 255]).astype(np.uint8)),
    "lossy.jpg": lambda m: Image.fromarray(m.astype(np.uint8) * 255).convert("RGB"),
}


@pytest.mark.parametrize("name", MASKS)
@pytest.mark.parametrize("width", [7, 0])
def test_masks_mean_the_same(tmp_path, name, width):
    mask = np.zeros((30, 40), bool)
    mask[3:27, 13 : 13 + width] = True
    MASKS[name](mask).save(tmp_path / name)
    np.testing.assert_array_equal(read_mask(tmp_path / name), mask)
