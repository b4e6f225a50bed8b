"""What the image adds to predicted genes: `python benchmarks/image_gain.py SECTION...`.

Each band of the tissue is hidden from the fit to the image in turn, and each spot from its own interpolation.
"""

import sys

import numpy as np

import napari_subspot as ss
from napari_subspot.core.features import column_moments, variable_genes
from napari_subspot.core.image_guide import ImageGuide
from napari_subspot.data.expression import Expression
from napari_subspot.tl._refinement import Refinement

print("section: R² of hidden spots without the image, with it; genes that use it")
for path in sys.argv[1:]:
    adata = ss.read(path)
    ss.tl.cluster(adata, 7)
    subspots = ss.tl.enhance(adata, n_sweeps=1)
    guide = (refinement := Refinement(subspots, adata)).guide
    blind = Refinement(subspots, adata, use_image=False).interpolation
    logged = Expression.of(adata).counts_and_logs(None, refinement.rows)[1]
    values = logged[:, variable_genes(*column_moments(logged), 200)].toarray()

    (neighbours,) = (section.geometry.neighbours for section in refinement.sections)
    without, guided = blind(values)[:, -1], np.empty_like(values)
    for band in np.array_split(np.arange(len(values)), 5):
        seen = np.setdiff1d(np.arange(len(values)), band)
        places = np.full(len(values) + 1, -1)
        places[seen] = np.arange(len(seen))
        slopes = ImageGuide(guide.of_subspots[seen], places[neighbours[seen]]).fit(values[seen])[0]
        from_image = guide.of_spots @ slopes
        guided[band] = (blind(values - from_image)[:, -1] + from_image)[band]
    r2 = [np.mean(1 - ((values - told) ** 2).mean(axis=0) / values.var(axis=0)) for told in (without, guided)]
    print(f"{path}: {r2[0]:.4f}, {r2[1]:.4f}; {guide.fit(values)[0].any(axis=0).mean():.0%}")
