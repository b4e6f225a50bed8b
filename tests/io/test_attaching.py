import struct
import zlib

import numpy as np
import pytest
import tifffile
from made_up import striped
from matplotlib.backends.backend_agg import FigureCanvasAgg
from PIL import Image

import napari_subspot as ss
from napari_subspot.data import pyramids
from napari_subspot.data.sections import sections_of
from napari_subspot.io import align_image, attach_image, detach_image

HEIGHT, WIDTH = 1000, 1200


@pytest.fixture(autouse=True)
def _small_overviews(monkeypatch):
    monkeypatch.setattr(pyramids, "OVERVIEW_SIDE", 300)


@pytest.fixture(scope="module")
def picture():
    coarse = np.random.default_rng(0).integers(256, size=(10, 12, 3), dtype=np.uint8)
    return np.asarray(Image.fromarray(coarse).resize((WIDTH, HEIGHT), Image.Resampling.BICUBIC))


@pytest.fixture
def spots():
    adata = striped(8)
    adata.obsm["spatial"] = adata.obsm["spatial"].round() + 150
    return adata


@pytest.fixture
def with_own(spots, picture):
    own = np.asarray(Image.fromarray(picture).reduce(4))
    spots.uns["spatial"] = {"a": {"images": {"hires": own}, "scalefactors": {"tissue_hires_scalef": 0.25}}}
    return spots


def under_spots(adata):
    """The colour that a close-up of each spot has at its centre."""
    image, colours = sections_of(adata)[0].image, []
    for xy in adata.obsm["spatial"][::7]:
        pixels, affine = image.crop(image.to_pixels(xy) - 2, image.to_pixels(xy) + 2)
        row, column, _ = np.rint(np.linalg.solve(affine, [*xy[::-1], 1])).astype(int)
        colours.append(pixels[row, column])
    return np.array(colours, int)


def expected(adata, picture):
    return picture[*adata.obsm["spatial"][::7, ::-1].astype(int).T]


def write_pyramid(path, pixels):
    with tifffile.TiffWriter(path, ome=True, bigtiff=True) as file:
        options = {"tile": (128, 128), "compression": "zlib", "photometric": "minisblack"}
        file.write(np.moveaxis(pixels, 2, 0), subifds=1, metadata={"axes": "CYX"}, **options)
        file.write(np.moveaxis(np.asarray(Image.fromarray(pixels).reduce(4)), 2, 0), subfiletype=1, **options)


WRITERS = {
    "plain.tif": tifffile.imwrite,
    "strips.TIFF": lambda path, pixels: tifffile.imwrite(path, pixels, compression="lzw", rowsperstrip=7),
    "tiles.btf": lambda path, pixels: tifffile.imwrite(path, pixels, tile=(256, 256), compression="jpeg", bigtiff=True),
    "16 bit.tif": lambda path, pixels: tifffile.imwrite(path, pixels.astype(np.uint16) * 257, byteorder=">"),
    "planes.ome.tif": write_pyramid,
    "a.jpg": lambda path, pixels: Image.fromarray(pixels).save(path, quality=98, subsampling=0),
    "alpha.png": lambda path, pixels: Image.fromarray(pixels).convert("RGBA").save(path, compress_level=1),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_shows_the_same_pixels_at_every_level(spots, picture, tmp_path, name):
    WRITERS[name](tmp_path / name, picture)
    attach_image(spots, tmp_path / name)
    image = sections_of(spots)[0].image
    assert [level.size for level in image.sharper] == [(1000, 1200), (500, 600)]
    np.testing.assert_allclose(under_spots(spots), expected(spots, picture), atol=6)
    for step, pixels in {2: image.sharper[1][:, :], 4: image.pixels}.items():
        means = picture.reshape(HEIGHT // step, step, WIDTH // step, step, 3).mean(axis=(1, 3))
        assert np.abs(pixels - means).mean() < 2

    (tmp_path / name).write_bytes((content := (tmp_path / name).read_bytes())[: len(content) // 2])
    with pytest.raises(ValueError, match=name):
        attach_image(striped(4), tmp_path / name)


def test_a_pyramid_is_opened_without_decoding_its_full_size(spots, picture, tmp_path, monkeypatch):
    write_pyramid(tmp_path / "a.ome.tif", picture.repeat(4, axis=0).repeat(4, axis=1))
    decoded, decode = [], tifffile.TIFF.DECOMPRESSORS[8]
    monkeypatch.setitem(tifffile.TIFF.DECOMPRESSORS._codecs, 8, lambda *a, **k: decoded.append(1) or decode(*a, **k))
    attach_image(spots, tmp_path / "a.ome.tif")
    assert 0 < len(decoded) < 3 * 32 * 38 / 2


@pytest.mark.parametrize("flip", [False, True])
@pytest.mark.parametrize("turns", range(4))
def test_a_turned_or_resized_copy_is_recognised(with_own, picture, tmp_path, flip, turns):
    copy = np.rot90(picture[:, ::-1] if flip else picture, turns)
    Image.fromarray(copy).reduce(2).save(tmp_path / "a.tif")
    if flip or turns:
        with pytest.warns(UserWarning, match="to match the section's own"):
            attach_image(with_own, tmp_path / "a.tif")
    else:
        attach_image(with_own, tmp_path / "a.tif")
    np.testing.assert_allclose(under_spots(with_own), expected(with_own, picture), atol=5)


def test_misfits_are_named_and_detaching_restores_the_image(with_own, picture, tmp_path):
    before = sections_of(with_own)[0].image.pixels
    for pixels, message in [(255 - picture, "unlike"), (picture[:500], r"1,200 × 500.*about 1,200 × 1,000.*outside")]:
        tifffile.imwrite(path := tmp_path / f"{len(pixels)}.tif", pixels)
        with pytest.warns(UserWarning, match=message):
            attach_image(with_own, path)
    detach_image(with_own)
    assert list(with_own.uns["spatial"]["a"]["images"]) == ["hires"]
    np.testing.assert_array_equal(sections_of(with_own)[0].image.pixels, before)


def test_a_cropped_image_is_named_on_reading(with_own, tmp_path):
    images = with_own.uns["spatial"]["a"]["images"]
    images["hires"] = images["hires"][:110]
    ss.write(with_own, tmp_path / "a.h5ad")
    with pytest.warns(UserWarning, match="50% of the spots lie outside"):
        ss.read(tmp_path / "a.h5ad")


@pytest.mark.filterwarnings("ignore:.*outside the image")
def test_an_alignment_is_saved_and_drawn(spots, picture, tmp_path):
    # Undone by a flip, a quarter turn clockwise and a doubling, after which the centres must be made to meet.
    wrong = np.asarray(Image.fromarray(np.rot90(picture)[:, ::-1]).reduce(2))
    tifffile.imwrite(tmp_path / "a.tif", wrong)
    attach_image(spots, tmp_path / "a.tif")
    align_image(spots, flip=True, turn=90, scale=2, shift_x=(1200 - 500) / 2, shift_y=(1000 - 600) / 2)
    ss.write(spots, tmp_path / "a.h5ad")
    back = ss.read(tmp_path / "a.h5ad")
    np.testing.assert_allclose(under_spots(back), expected(back, picture), atol=5)

    figure = ss.pl.spatial(back, None)
    FigureCanvasAgg(figure).draw()
    canvas = np.asarray(figure.canvas.buffer_rgba())
    x, y = figure.axes[0].transData.transform(back.obsm["spatial"][::7]).astype(int).T
    assert np.median(np.abs(canvas[len(canvas) - 1 - y, x, :3] - expected(back, picture).astype(int))) < 6


def test_an_image_that_moved_is_found_beside_the_result_or_stood_in_for(spots, picture, tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", picture)
    attach_image(spots, tmp_path / "a.tif")
    ss.write(spots, tmp_path / "new" / "a.h5ad")
    moved = (tmp_path / "a.tif").rename(tmp_path / "new" / "a.tif")
    assert sections_of(ss.read(tmp_path / "new" / "a.h5ad"))[0].image.sharper
    moved.unlink()
    with pytest.warns(UserWarning, match="only its overview"):
        back = ss.read(tmp_path / "new" / "a.h5ad")
    np.testing.assert_allclose(under_spots(back), expected(back, picture), atol=10)


def test_bad_requests_change_nothing(with_own, tmp_path):
    Image.new("L", (1, 1)).save(tmp_path / "a.png")
    content = (tmp_path / "a.png").read_bytes()
    header = b"IHDR" + struct.pack(">II", 40_000, 40_000) + content[24:29]
    (tmp_path / "a.png").write_bytes(content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:])
    with pytest.raises(ValueError, match="Save it as a tiled TIFF"):
        attach_image(with_own, tmp_path / "a.png")
    with pytest.raises(ValueError, match="scale"):
        align_image(with_own, scale=0)
    with pytest.raises(ValueError, match="library_id"):
        align_image(with_own, library_id="b")
    with pytest.raises(ValueError, match="no image"):
        align_image(striped(3), turn=90)
    assert set(with_own.uns["spatial"]["a"]) == {"images", "scalefactors"}
