"""Image files of any usual kind, as RGB and the right way up."""

import hashlib
import io
import warnings
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from halfknown.core import progress
from halfknown.core.arrays import Floats
from halfknown.tables.embeddings.pretrained import Pretrained
from halfknown.tables.embeddings.vectors import embed
from halfknown.tables.formats.folder import unreadable

# Pillow knows many more, and hands EPS to Ghostscript, whatever the file is called.
_FORMATS = ["JPEG", "PNG", "WEBP", "AVIF", "GIF", "BMP", "TIFF", "PPM", "JPEG2000"]
_LONGEST_EDGE = 512  # of what is sent to the worker
_THUMBNAIL_EDGE = 128
_BACKGROUND = "gray"  # on which both black and white drawings show


def embed_files(
    paths: Sequence[Path], model: Pretrained
) -> tuple[Floats, list[bytes | None], dict[int, str]]:
    """Each file's vector and checksum, and by row why a file has no vector."""
    faults: dict[bytes | int, str] = {}
    keys: list[bytes | None] = []
    for row, path in enumerate(paths):
        progress.report("Reading images", row, len(paths))
        try:
            with path.open("rb") as file:
                keys.append(hashlib.file_digest(file, "sha256").digest())
        except OSError as error:
            keys.append(None)
            faults[row] = unreadable(error)

    def load(row: int) -> Image.Image | None:
        try:
            image = open_image(paths[row], _LONGEST_EDGE)
        except Exception as error:  # Pillow's decoders raise whatever they run into
            faults[keys[row] or row] = _why(error)
            return None
        return image.resize((min(image.width, _LONGEST_EDGE), min(image.height, _LONGEST_EDGE)))

    vectors = embed(keys, load, model, "image")
    by_row = {row: why for row, key in enumerate(keys) if (why := faults.get(key or row))}
    return vectors, keys, by_row


def thumbnail(path: Path) -> bytes:
    """A JPEG, which is blank if the file has gone since it was embedded."""
    try:
        image = open_image(path, _THUMBNAIL_EDGE)
    except OSError:
        image = Image.new("RGB", (_THUMBNAIL_EDGE, _THUMBNAIL_EDGE), _BACKGROUND)
    image.thumbnail((_THUMBNAIL_EDGE, _THUMBNAIL_EDGE))
    image.info.clear()  # a photo's comment has no place in a report that is passed on
    jpeg = io.BytesIO()
    image.save(jpeg, "JPEG", quality=80)
    return jpeg.getvalue()


def open_image(path: Path, enough: int) -> Image.Image:
    """The first frame. A JPEG is decoded only as finely as `enough` pixels a side call for."""
    with warnings.catch_warnings(action="ignore"), Image.open(path, formats=_FORMATS) as image:
        image.draft(None, (enough, enough))
        image.load()
        with suppress(Exception):  # damaged EXIF data leaves the pixels sound
            ImageOps.exif_transpose(image, in_place=True)
        if image.mode.startswith(("I", "F")):
            return _stretched(image).convert("RGB")
        if not image.has_transparency_data:
            return image.convert("RGB")
        background = Image.new("RGBA", image.size, _BACKGROUND)
        return Image.alpha_composite(background, image.convert("RGBA")).convert("RGB")


def _stretched(image: Image.Image) -> Image.Image:
    """From its darkest value to its lightest. Pillow would cut off whatever is above 255."""
    values = np.array(image, dtype=np.float32)
    finite = np.isfinite(values)
    low, high = values[finite].min(), values[finite].max()
    scaled = (np.where(finite, values, low) - low) * (255 / (high - low or 1))
    return Image.fromarray(scaled.round().astype(np.uint8))


def _why(error: Exception) -> str:
    if isinstance(error, Image.DecompressionBombError):
        return f"has over {2 * (Image.MAX_IMAGE_PIXELS or 0) // 10**6} million pixels"
    return "is damaged, or no image"
