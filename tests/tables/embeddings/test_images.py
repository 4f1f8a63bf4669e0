import io

import numpy as np
import pytest
from PIL import ExifTags, Image

from halfknown.tables.embeddings.images import embed_files, open_image, thumbnail
from halfknown.tables.embeddings.pretrained import Pretrained

RED, BLUE = (255, 0, 0), (0, 0, 255)


def flag(width=64, height=32):
    """Red on the left, blue on the right."""
    image = Image.new("RGB", (width, height), BLUE)
    image.paste(RED, (0, 0, width // 2, height))
    return image


def reread(image, path, **settings):
    image.save(path, **settings)
    return np.asarray(open_image(path, 512))


@pytest.mark.parametrize(
    ("mode", "suffix"),
    [
        ("P", "gif"),
        ("P", "png"),
        ("RGBA", "webp"),
        ("CMYK", "jpg"),
        ("CMYK", "tif"),
        ("RGB", "bmp"),
    ],
)
def test_colours_survive(tmp_path, mode, suffix):
    pixels = reread(flag().convert(mode), tmp_path / f"a.{suffix}")
    np.testing.assert_allclose(pixels[5, [5, -5]], [RED, BLUE], atol=8)


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif"])
def test_a_photo_is_turned_upright(tmp_path, suffix):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6  # to be shown a quarter turn clockwise
    pixels = reread(flag(), tmp_path / f"a.{suffix}", exif=exif)
    assert pixels.shape == (64, 32, 3)
    np.testing.assert_allclose(pixels[[5, -5], 5], [RED, BLUE], atol=8)


@pytest.mark.parametrize("ink", [0, 255])
@pytest.mark.parametrize("mode", ["RGBA", "LA", "P"])
def test_a_drawing_shows_on_a_transparent_ground_of_its_own_colour(tmp_path, ink, mode):
    image = Image.new("RGBA", (2, 1), (ink, ink, ink, 0))
    image.putpixel((0, 0), (ink, ink, ink, 255))
    assert reread(image.convert(mode), tmp_path / "a.png")[0, :, 0].tolist() == [ink, 128]


@pytest.mark.parametrize(
    ("values", "name"),
    [
        (np.array([[1000, 2000, 4000]], dtype=np.uint16), "a.png"),
        (np.array([[1000, 2000, 4000]], dtype=">u2"), "a.tif"),
        (np.array([[-0.1, 0.0, 0.2, np.nan]], dtype=np.float32), "a.tif"),
    ],
)
def test_deep_images_are_stretched_and_not_clipped(tmp_path, values, name):
    assert reread(Image.fromarray(values), tmp_path / name)[0, :3, 0].tolist() == [0, 85, 255]


def test_a_thumbnail_is_small_and_has_no_comment(tmp_path):
    flag(2048, 1024).save(path := tmp_path / "a.jpg", comment="private")
    assert open_image(path, 128).size == (256, 128)
    small = Image.open(io.BytesIO(data := thumbnail(path)))
    assert (small.format, small.size) == ("JPEG", (128, 64))
    assert b"private" not in data


@pytest.mark.usefixtures("embedding_here")
def test_each_broken_file_gets_its_reason(tmp_path, tiny, monkeypatch):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 1_000_000)
    names = ["good", "cut", "empty", "empty too", "huge", "gone", "postscript", "large", "thin"]
    paths = [tmp_path / f"{name}.png" for name in names]
    flag().save(paths[0])
    paths[1].write_bytes(paths[0].read_bytes()[:60])
    paths[2].touch()
    paths[3].touch()
    Image.new("1", (2000, 2000)).save(paths[4])
    flag().save(paths[6], "EPS")
    flag(1600, 800).save(paths[7])  # Pillow only warns of this one
    flag(50_000, 1).save(paths[8])
    vectors, _, faults = embed_files(paths, Pretrained.find(str(tiny / "image")))
    assert faults == {
        **dict.fromkeys([1, 2, 3, 6], "is damaged, or no image"),
        4: "has over 2 million pixels",
        5: "cannot be read (No such file or directory)",
    }
    np.testing.assert_allclose(vectors[[7, 8]], vectors[[0, 0]], atol=0.02)
