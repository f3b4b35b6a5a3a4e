import io

import numpy as np
import pytest
from PIL import Image

from pgmstudy import DataError, PgmStudyWarning, TooLargeError
from pgmstudy.models.segmentation import read_image
from pgmstudy.models.segmentation.files import paired_files, picture_files
from pgmstudy.models.segmentation.mask_files import survey_masks

MASK = np.array([[0, 1, 1], [2, 2, 0]], np.uint8)
COLOURS = np.array([[0, 0, 200], [0, 200, 0], [200, 0, 0]], np.uint8)


def saved(path, picture, **options):
    (picture if isinstance(picture, Image.Image) else Image.fromarray(picture)).save(path, **options)
    return path


def with_palette(indices, colours):
    picture = Image.fromarray(indices)
    picture.putpalette(colours.tobytes())
    return picture


def test_images_of_every_mode_read_as_upright_rgb(tmp_path):
    grey = np.add.outer(np.arange(16) * 8, np.arange(24) * 4).astype(np.uint8)
    rgb, exif = np.dstack([grey] * 3), Image.Exif()
    exif[0x0112] = 6  # to be shown turned a quarter clockwise
    exact = [
        *(saved(tmp_path / f"{mode}.png", Image.fromarray(grey).convert(mode)) for mode in ("L", "LA", "P", "RGBA")),
        saved(tmp_path / "deep.png", grey.astype(np.uint16) * 257),
        saved(tmp_path / "deep.pgm", grey.astype(np.uint16) * 257),
        saved(tmp_path / "plain.bmp", rgb),
        saved(tmp_path / "turned.tif", np.rot90(rgb), exif=exif),
    ]
    for path in exact:
        np.testing.assert_array_equal(read_image(path), rgb, err_msg=path.name)
    for picture, options in ((np.rot90(rgb), {"exif": exif}), (Image.fromarray(rgb).convert("CMYK"), {})):
        np.testing.assert_allclose(
            read_image(saved(tmp_path / "photo.jpg", picture, quality=98, **options)), rgb, atol=4
        )


def test_broken_and_huge_images_are_named(tmp_path):
    noise = np.random.default_rng(0).integers(0, 256, (40, 40, 3), np.uint8)
    for suffix in ("png", "jpg", "bmp", "tif"):
        whole = saved(tmp_path / f"cut.{suffix}", noise).read_bytes()
        for length in (0, 20, len(whole) * 2 // 3):
            (tmp_path / f"cut.{suffix}").write_bytes(whole[:length])
            with pytest.raises(DataError, match=f"cut.{suffix} is (a broken|not an) image"):
                read_image(tmp_path / f"cut.{suffix}")
    for side in (9_000, 90_000):
        (tmp_path / "huge.ppm").write_bytes(f"P6 {side} {side} 255 ".encode())
        with pytest.raises(TooLargeError, match=r"huge\.ppm has .* limit is 64,000,000"):
            read_image(tmp_path / "huge.ppm")


@pytest.mark.parametrize(
    ("kind", "forms"),
    [
        ("grey", [MASK, MASK.astype(np.uint16), np.dstack([MASK] * 3)]),
        ("palette", [with_palette(MASK, COLOURS)] * 2),
        ("colour", [COLOURS[MASK], Image.fromarray(COLOURS[MASK]).convert("RGBA"), with_palette(MASK, COLOURS)]),
        ("colour", [with_palette(MASK, COLOURS), with_palette(2 - MASK, COLOURS[::-1])]),
    ],
)
def test_masks_of_every_kind_read_alike_and_are_written_back_alike(tmp_path, kind, forms):
    paths = [saved(tmp_path / f"{number}.png", form) for number, form in enumerate(forms)]
    legend = survey_masks(paths)
    assert legend.kind == kind
    for path in paths:
        np.testing.assert_array_equal(legend.read(path), MASK)
    written = Image.open(io.BytesIO(legend.png(MASK)))
    np.testing.assert_array_equal(written, COLOURS[MASK] if kind == "colour" else MASK)
    np.testing.assert_array_equal(written.convert("RGB"), np.dstack([MASK] * 3) if kind == "grey" else COLOURS[MASK])


@pytest.mark.parametrize(
    ("form", "texts"),
    [
        (MASK, ["1", "1,1,1"]),
        (with_palette(MASK, COLOURS), ["1", "#00c800"]),
        (COLOURS[MASK], ["0,200,0", " (0, 200, 0)", "#00C800", "rgb(0,200,0)"]),
    ],
)
def test_unlabelled_values_as_people_type_them(tmp_path, form, texts):
    path = saved(tmp_path / "mask.png", form)
    for text in texts:
        np.testing.assert_array_equal(survey_masks([path], [text]).read(path), [[0, -1, -1], [2, 2, 0]])


def test_transparent_pixels_are_unlabelled(tmp_path):
    path = saved(tmp_path / "mask.png", np.dstack([COLOURS[MASK], 255 * (MASK < 2)]).astype(np.uint8))
    np.testing.assert_array_equal(survey_masks([path]).read(path), [[0, 1, 1], [-1, -1, 0]])


def test_doubtful_masks_are_named(tmp_path):
    grey, colour = saved(tmp_path / "grey.png", MASK), saved(tmp_path / "colour.png", COLOURS[MASK])
    with pytest.raises(DataError, match=r"colour\.png shows classes by colour"):
        survey_masks([grey, colour])
    with pytest.raises(DataError, match=r"lossy\.jpg is a JPEG"):
        survey_masks([saved(tmp_path / "lossy.jpg", MASK)])
    with pytest.raises(TooLargeError, match=r"photo\.png holds 400 values"):
        survey_masks([saved(tmp_path / "photo.png", np.random.default_rng(0).integers(0, 256, (20, 20, 3), np.uint8))])
    with pytest.raises(DataError, match="Did you mean '#00c800'"):
        survey_masks([colour], ["#00c801"])
    with pytest.raises(DataError, match="neither a number nor a colour"):
        survey_masks([colour], ["0,300,0"])
    with pytest.raises(DataError, match="colour #000000, which no training mask does"):
        survey_masks([colour]).read(grey)
    with pytest.warns(PgmStudyWarning, match="--unlabelled 255"):
        survey_masks([saved(tmp_path / "void.png", np.array([[0, 1, 255]], np.uint8))])


def test_files_pair_up_by_name(tmp_path):
    def folder(name, *files):
        (tmp_path / name).mkdir()
        for file in files:
            (tmp_path / name / file).touch()
        return picture_files(tmp_path / name)

    images = folder("images", "a_1.JPG", "a_10.jpg", "b.jpg", "B_big.png", "c.jpg", "._a_1.JPG", "Thumbs.db")
    with pytest.warns(PgmStudyWarning, match="No mask was found for 'c.jpg'"):
        pairs = paired_files(images, folder("masks", "a_1_GT.bmp", "a_10-mask.png", "b.jpg.png", "b_big.png"))
    assert {image.name: mask.name for image, mask in pairs.items()} == {
        "a_1.JPG": "a_1_GT.bmp",
        "a_10.jpg": "a_10-mask.png",
        "b.jpg": "b.jpg.png",
        "B_big.png": "b_big.png",
    }
    with pytest.raises(DataError, match=r"a_100\.png has no image. Did you mean 'a_10'"):
        paired_files(images, folder("stray", "a_100.png"))
    with pytest.raises(DataError, match="two masks"):
        paired_files(images, folder("double", "c.png", "c_mask.png"))
    with pytest.raises(DataError, match="both an image and its mask"):
        paired_files(images, images)
    with pytest.raises(DataError, match="share a name"):
        folder("twins", "a.jpg", "A.png")
    with pytest.warns(PgmStudyWarning, match="passed over 'b.heic'"):
        folder("phone", "a.jpg", "b.heic")
    with pytest.raises(DataError, match="holds no image"):
        folder("empty")
