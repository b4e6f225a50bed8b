import pytest

from napari_subspot.io.signatures import read_signatures

SETS = {"Luminal": ["ESR1", "GATA3", "FOXA1"], "Basal é": ["KRT5", "KRT14"]}
LONG = "subtype,gene\n" + "".join(f"{name},{gene}\n" for name, genes in SETS.items() for gene in genes)
WIDE = "Luminal,Basal é\nESR1,KRT5\nGATA3,KRT14\nFOXA1,\n"


def saved(tmp_path, name, text, encoding="utf-8"):
    (tmp_path / name).write_bytes(text.encode(encoding))
    return tmp_path / name


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.GMT", "Luminal\tsource\tESR1\tGATA3\tFOXA1\r\n\r\nBasal é\t\tKRT5\tKRT14\t\r\n"),
        ("a.csv", LONG),
        ("a.csv", LONG.replace("Luminal,GATA3", "LUMINAL,GATA3")),
        ("a.csv", "My markers\n\n" + LONG.replace(",", ";").replace("subtype;gene", "Cell type;Gene Symbol")),
        ("a.csv", WIDE),
        ("a.tsv", WIDE.replace(",\n", ",NA\n").replace(",", "\t")),
    ],
)
def test_gene_sets_read_alike(tmp_path, name, text, encoding):
    assert read_signatures(saved(tmp_path, name, text, encoding)) == SETS


@pytest.mark.parametrize("header", ["gene;A;B", ";A;B", "A;B"])
def test_centroids(tmp_path, header):
    table = read_signatures(saved(tmp_path, "a.csv", f"{header}\nESR1;1,5;-2\nKRT5;0;0,25\n"))
    assert table.to_dict() == {"A": {"ESR1": 1.5, "KRT5": 0}, "B": {"ESR1": -2, "KRT5": 0.25}}


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.gmt", "Luminal ESR1 GATA3\n", "line 1: expected a name"),
        ("a.csv", LONG.partition("\n")[2], "Head its columns"),
        ("a.csv", "subtype,gene\n", "lists no genes"),
        ("a.csv", "subtype,gene\nA,ESR1\n,KRT5\n", "line 3: the gene has no subtype"),
        ("a.csv", "ESR1,1,2\nKRT5,3,4\n", "needs a header"),
        ("a.csv", "gene,A\nESR1,1\nKRT5,2\nGATA3,high\n", "line 4: A should be a number"),
    ],
)
def test_unclear_files_are_refused(tmp_path, name, text, message):
    with pytest.raises(ValueError, match=message):
        read_signatures(saved(tmp_path, name, text))
