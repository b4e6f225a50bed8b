"""Carrying any values of spots to their subspots."""

from functools import cached_property

import numpy as np
from anndata import AnnData

from ..core.gene_models import Interpolation
from ..core.geometry import stack_tables
from ..core.image_guide import N_IMAGE_FEATURES, ImageGuide, image_features
from ..core.kriging import Kriging
from ..data.sections import Section, analysed_rows, sections_of
from ..data.subspots import enhancement_record, parents_in, part_rows
from ._enhance import lattices_of


class Refinement:
    """Takes arrays when it is made, and works out the rest on first use, on any thread.

    All analysed spots inform it, also when the subspots cover only some of them.
    """

    def __init__(self, subspots: AnnData, adata: AnnData, *, use_image: bool = True) -> None:
        record = enhancement_record(subspots)
        self.parents, self.parts, self._use_image = parents_in(subspots, adata), int(record["parts"]), use_image
        self.sections = sections_of(adata, np.union1d(analysed_rows(adata), self.parents), record["library_key"])
        self.rows = np.concatenate([section.geometry.rows for section in self.sections])
        """The data's rows in the order that `interpolation` takes."""
        tiles = np.concatenate([part_rows(subspots, self.parents, section).ravel() for section in self.sections])
        self.places = np.empty(subspots.n_obs, np.intp)
        """Each subspot's place among all parts of `rows`."""
        self.places[tiles[tiles >= 0]] = np.flatnonzero(tiles >= 0)

    @cached_property
    def interpolation(self) -> Interpolation:
        kriging = Kriging(lattices_of(self.sections), self.parts)
        return Interpolation(kriging, self.guide, [len(section.rows) for section in self.sections])

    @cached_property
    def guide(self) -> ImageGuide | None:
        if not self._use_image or not any(section.image for section in self.sections):
            return None
        features = np.concatenate([self._image_features(section) for section in self.sections])
        return ImageGuide(features, stack_tables([section.geometry.neighbours for section in self.sections]))

    def carry(self, values: np.ndarray) -> np.ndarray:
        """From (rows of the data, columns) to (subspots, columns)."""
        return self.interpolation(values[self.rows])[:, :-1].reshape(-1, values.shape[1])[self.places]

    def _image_features(self, section: Section) -> np.ndarray:
        geometry, image = section.geometry, section.image
        if image is None:
            return np.zeros((len(section.rows), self.parts, N_IMAGE_FEATURES))
        centres = geometry.outlines(self.parts).mean(axis=2).reshape(-1, 2)
        corners = image.to_pixels(geometry.outlines().reshape(-1, 2))
        pixels, affine = image.crop(corners.min(axis=0), corners.max(axis=0))
        points = (centres[:, ::-1] - affine[:2, 2]) @ np.linalg.inv(affine[:2, :2]).T
        pitch = geometry.pitch / np.sqrt(abs(np.linalg.det(affine)))
        return image_features(pixels, points, pitch).reshape(len(section.rows), self.parts, -1)
