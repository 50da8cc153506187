"""Colours laid over an image, as a picture that lines up with it."""

from io import BytesIO

import numpy as np
from PIL import Image

from ..images.picture import Picture, thinned

LONGEST_SIDE = 1500  # of a picture to look at


def tinted(picture: Picture, colors: np.ndarray, strength: np.ndarray) -> Image.Image:
    layers = Image.fromarray(colors), Image.fromarray(_backdrop(picture)).convert("RGB")
    return Image.composite(*layers, Image.fromarray((255 * strength).astype(np.uint8)))


def _backdrop(picture: Picture) -> np.ndarray:
    """The whole frame in grey bytes, black outside the region."""
    inside = None if picture.inside is None else thinned(picture.inside, LONGEST_SIDE)
    small = picture.with_values(thinned(picture.values, LONGEST_SIDE), inside)
    grey = np.zeros(small.frame, np.uint8)
    if inside is None or inside.any():
        grey[small.box] = np.atleast_3d(small.as_bytes()).mean(axis=2, dtype=np.float32)
    return grey


def png_bytes(image: Image.Image) -> bytes:
    stream = BytesIO()
    image.save(stream, "PNG", compress_level=1)
    return stream.getvalue()
