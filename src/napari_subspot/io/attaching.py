"""Putting a full-resolution image under a section, and moving it into place."""

import warnings
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict
from os import PathLike
from typing import Any, NamedTuple

import numpy as np
from anndata import AnnData

from ..core.steps import Progress, Steps
from ..core.threads import n_threads, parallel_map
from ..data import keys, pyramids
from ..data.alignment import Alignment
from ..data.image_files import stored_levels
from ..data.images import ALIGNMENT, ATTACHED, Image, alignment_of, own_images, resizing
from ..data.sections import Section, editable_entry, in_tissue, sections_of
from ..runs import Run, execute
from .files import existing, reading

# The correlation of two copies of one picture is near 1; that of a section with its mirror image is far lower.
_SAME_PICTURE = 0.9
_ADVICE = "Move it into place in the Image dock, or with align_image."


class Placing(NamedTuple):
    affine: np.ndarray
    """From the file's (row, column, 1) to the section's (y, x, 1)."""
    twin: str | None = None
    """The section's own image of which the file is an upright copy."""
    note: str = ""


def attach_image(adata: AnnData, path: str | PathLike[str], *, library_id: str | None = None) -> None:
    """Show a section on a TIFF, OME-TIFF, BigTIFF, OME-Zarr, JPEG or PNG of any resolution.

    The file stays on disk. Its path and an overview go in `uns["spatial"]`, and are saved with the data. A resized,
    turned or mirrored copy of the section's own image is recognised and placed. Otherwise the positions are taken
    to be its pixels, and a warning names any misfit, which `align_image` can put right.
    """
    execute(prepare(adata, section_named(adata, library_id), path))


def align_image(
    adata: AnnData,
    *,
    flip: bool = False,
    turn: float = 0,
    scale: float = 1,
    shift_x: float = 0,
    shift_y: float = 0,
    library_id: str | None = None,
) -> None:
    """Flip the image left to right, turn it clockwise by degrees, scale it, and shift it right and down.

    This replaces any earlier alignment. Shifts are in the units of `obsm["spatial"]`, which does not change.
    """
    values = {"flip": flip, "turn": turn, "scale": scale, "shift_x": shift_x, "shift_y": shift_y}
    store_alignment(adata, section_named(adata, library_id), Alignment.of(values))


def detach_image(adata: AnnData, *, library_id: str | None = None) -> None:
    """Go back to the image that came with the section, if any."""
    detach(adata, section_named(adata, library_id))


def section_named(adata: AnnData, library_id: str | None) -> Section:
    sections = {section.name: section for section in sections_of(adata)}
    if library_id is None and len(sections) == 1:
        return next(iter(sections.values()))
    if library_id not in sections:
        raise ValueError(f"library_id must name one of the sections {list(sections)}, not {library_id!r}.")
    return sections[library_id]


def store_alignment(adata: AnnData, section: Section, alignment: Alignment) -> None:
    if section.image is None:
        raise ValueError("The section has no image to align. Attach one first.")
    entry = editable_entry(adata, section)
    entry.get(ATTACHED, entry)[ALIGNMENT] = asdict(alignment)


def detach(adata: AnnData, section: Section) -> None:
    if ATTACHED in section.spatial:
        entry = editable_entry(adata, section)
        entry.update(_without_attachment(entry))
        del entry[ATTACHED]


def warn_of_misfits(adata: AnnData) -> None:
    """Of the images that came with the sections. Positions that make no sense are for the tools to refuse."""
    sections: list[Section] = []
    with suppress(ValueError):
        sections = sections_of(adata) if keys.SPATIAL in adata.uns else []
    for section in sections:
        if ATTACHED not in section.spatial and (misfit := misfit_of(adata, section)):
            warnings.warn(f"{section.name}: {misfit} It may be cropped, or another's. {_ADVICE}", stacklevel=3)


def misfit_of(adata: AnnData, section: Section) -> str | None:
    """Off-tissue spots often lie beyond the image, so only the tissue counts."""
    xy = section.xy[in_tissue(adata)[section.rows]]
    return section.image.misfit(xy) if section.image and len(xy) else None


def prepare(adata: AnnData, section: Section, path: str | PathLike[str], affine: np.ndarray | None = None) -> Run[None]:
    """`affine` places the file, where its format says how."""
    file = existing(path).resolve()
    own = _without_attachment(section.spatial)
    notes: list[str] = []

    def steps() -> Steps[tuple[dict[str, Any], np.ndarray | None]]:
        yield Progress("Opening the image")
        with reading(file, "an image"):
            stored = stored_levels(file)
            coarse = next((level for level in reversed(stored) if max(level.size) >= 1000), stored[0])
            samples = list(pyramids.patches(coarse))
            brightest = max(float(np.nan_to_num(patch[..., :3]).max()) for patch in samples)
            references = own_images(own, section.xy)
            size = stored[0].size
            placing = _placing(size, pyramids.sketch(samples), references) if affine is None else Placing(affine)
            smallest = pyramids.completed(stored, brightest)[-1]
            # Without a stored pyramid, an overview takes decoding the whole file. Its twin spares that.
            reused = placing.twin is not None and max(references[placing.twin].pixels.shape) >= 1000
            overview = None if reused else (yield from _read_whole(smallest))
        record = {"path": str(file), "size": list(size), "affine": placing.affine, "brightest": brightest}
        record |= {"overview": placing.twin if reused else ATTACHED, "owns_overview": not reused, "note": placing.note}
        record["came_with_data"] = affine is not None
        return record | {ALIGNMENT: asdict(alignment_of(own) if placing.twin else Alignment())}, overview

    def commit(result: tuple[dict[str, Any], np.ndarray | None]) -> None:
        record, overview = result
        entry = editable_entry(adata, section)
        entry.update(_without_attachment(entry))
        if overview is not None:
            if not entry["images"] and np.array_equal(record["affine"], np.eye(3)):
                # Under this name scanpy and squidpy draw it too.
                record["overview"] = "hires"
                entry["scalefactors"]["tissue_hires_scalef"] = len(overview) / record["size"][0]
            entry["images"][record["overview"]] = overview
        entry[ATTACHED] = record
        misfit = misfit_of(adata, section)
        advice = misfit and f"{misfit} {_ADVICE}"
        if told := " ".join(filter(None, [record["note"], advice])):
            notes.append(f"{file.name}: {told}")

    return Run("Image", steps(), commit, notes)


def _without_attachment(spatial: Mapping[str, Any]) -> dict[str, Any]:
    entry = {**spatial, **{name: dict(spatial.get(name, {})) for name in ("images", "scalefactors")}}
    if (record := entry.pop(ATTACHED, None)) and record["owns_overview"]:
        entry["images"].pop(record["overview"], None)
        entry["scalefactors"].pop(f"tissue_{record['overview']}_scalef", None)
    return entry


def _read_whole(level: pyramids.Level) -> Steps[np.ndarray]:
    pixels = np.empty(level.shape, np.uint8)
    windows, batch = pyramids.windows(level.size, level.piece(256)), n_threads()
    for start in range(0, len(windows), batch):
        yield Progress("Making an overview", start / len(windows))
        parallel_map(lambda window: pixels.__setitem__(window, level[window]), windows[start : start + batch])
    return pixels


def _placing(size: tuple[int, int], sketch: np.ndarray, references: Mapping[str, Image]) -> Placing:
    """Where the file lies, judged against the image that the positions are known to fit."""
    if not references:
        return Placing(np.eye(3))
    name, reference = next(iter(references.items()))
    shape, step = np.array(reference.pixels.shape[:2]), reference.affine[0, 0]
    same_size = np.allclose(np.divide(size, step), shape, rtol=0, atol=1.5)
    wanted = pyramids.sketch(list(pyramids.patches(pyramids.in_memory(reference.pixels))))
    centred = np.array([[1 / size[0], 0, 0.5 / size[0] - 0.5], [0, 1 / size[1], 0.5 / size[1] - 0.5], [0, 0, 1]])

    likeness = {}
    for alignment in (Alignment(flip, 90 * turns) for turns in range(4) for flip in (False, True)):
        turns = int(alignment.turn // 90)
        sides = size[::-1] if turns % 2 else size
        if np.isclose(sides[0] / sides[1], shape[0] / shape[1], rtol=0.01) and np.ptp(sketch) and np.ptp(wanted):
            posed = np.rot90(sketch[:, ::-1] if alignment.flip else sketch, -turns)
            likeness[alignment] = np.corrcoef(posed.ravel(), wanted.ravel())[0, 1]
    best = max(likeness, key=lambda alignment: likeness[alignment], default=None)

    if best is None or likeness[best] < _SAME_PICTURE:
        if same_size:
            return Placing(np.eye(3), note="It looks unlike the section's own image. Check the overlay.")
        height, width = np.rint(shape * step).astype(int)
        return Placing(
            np.eye(3),
            note=f"It has {size[1]:,} × {size[0]:,} pixels, but the positions refer to an image of about "
            f"{width:,} × {height:,}. Check the overlay.",
        )
    upright = best == Alignment()
    if upright and same_size:
        return Placing(np.eye(3), name)
    to_section = (
        resizing((1, 1), (step, step)) @ resizing((1, 1), reference.pixels.shape) @ best.matrix(np.zeros(2)) @ centred
    )
    change = " and ".join(["mirrored"] * best.flip + [f"turned by {best.turn:g}°"] * bool(best.turn))
    note = "" if upright else f"It was {change} to match the section's own image."
    return Placing(to_section, name if upright else None, note)
