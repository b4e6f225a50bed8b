import numpy as np
import pytest
from anndata import AnnData, concat
from made_up import striped
from scipy import sparse

from napari_subspot.core.geometry import Graph
from napari_subspot.data.sections import sections_of


def adjacency(sections):
    graph = Graph.of([section.geometry for section in sections])
    assert not ((graph.colours[graph.neighbours] == graph.colours[:, None]) & (graph.neighbours >= 0)).any()
    unit, side = np.nonzero(graph.neighbours >= 0)
    found = np.zeros((graph.rows.max() + 1,) * 2, bool)
    found[graph.rows[unit], graph.rows[graph.neighbours[unit, side]]] = True
    return found


@pytest.mark.filterwarnings("ignore")
def test_cells_have_squidpys_neighbours():
    import squidpy

    cells = AnnData(np.zeros((500, 1)), obsm={"spatial": np.random.default_rng(0).random((500, 2))})
    squidpy.gr.spatial_neighbors(cells, coord_type="generic", n_neighs=6)
    theirs = cells.obsp["spatial_connectivities"].toarray() > 0
    np.testing.assert_array_equal(adjacency(sections_of(cells)), theirs | theirs.T)


def test_the_users_graph_is_made_mutual_and_kept_within_sections_and_rows():
    both = concat({"a": striped(5), "b": striped(5)}, label="library_id", index_unique="-")
    both = both[np.random.default_rng(0).permutation(50)].copy()
    both.obsp["mine_connectivities"] = sparse.random(50, 50, 0.1, "csr", rng=0)
    given, library = both.obsp["mine_connectivities"].toarray() > 0, both.obs["library_id"].to_numpy()
    expected = (given | given.T) & (library == library[:, None]) & ~np.eye(50, dtype=bool)
    found = adjacency(sections_of(both, np.arange(40), connectivity_key="mine"))
    np.testing.assert_array_equal(found, expected[:40, :40])


@pytest.mark.parametrize(("key", "message"), [("absent", "not in obsp"), ("all", "255 neighbours"), ("r", "negative")])
def test_a_graph_that_cannot_be_used(section, key, message):
    section.obsp["all"], section.obsp["r"] = np.ones((256, 256)), -np.eye(256)
    with pytest.raises(ValueError, match=message):
        sections_of(section, connectivity_key=key)
