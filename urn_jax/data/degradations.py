"""What publication does to an image. Shared by augmentation and the forge."""

import cv2
import numpy as np


def to_uint8(image: np.ndarray) -> np.ndarray:
    return np.rint(image).clip(0, 255).astype(np.uint8)


def jpeg(image: np.ndarray, quality: int, offset: tuple[int, int] = (0, 0)) -> np.ndarray:
    """A JPEG round trip of a grey or RGB image that lies `offset` pixels into the block grid."""
    top, left = offset
    padded = cv2.copyMakeBorder(image, top, 0, left, 0, cv2.BORDER_REPLICATE)
    order = np.s_[..., ::-1] if image.ndim == 3 else np.s_[...]
    _, data = cv2.imencode(".jpg", padded[order], (cv2.IMWRITE_JPEG_QUALITY, int(quality)))
    return np.ascontiguousarray(
        np.asarray(cv2.imdecode(data, cv2.IMREAD_UNCHANGED))[order][top:, left:]
    )


def blur(image: np.ndarray, size: int) -> np.ndarray:
    """Gaussian blur with an odd kernel `size`."""
    return cv2.GaussianBlur(image, (size, size), 0)


def noise(image: np.ndarray, deviation: float, rng: np.random.Generator) -> np.ndarray:
    """Gaussian noise, independent for each pixel and channel."""
    return to_uint8(image + np.float32(deviation) * rng.standard_normal(image.shape, np.float32))
