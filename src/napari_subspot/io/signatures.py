"""Gene signatures of subtypes: a .gmt file, or a table of gene sets or centroids."""

from os import PathLike
from pathlib import Path

import pandas as pd

from .files import UnreadableError, existing_file, plain_name, read_text
from .tables import column_name, is_number, numbers, read_cells

_GENE_COLUMNS = ("gene", "genes", "symbol", "gene_symbol", "gene_name", "genesymbol", "names", "marker")
_SET_COLUMNS = ("subtype", "signature", "set", "gene_set", "geneset", "group", "cluster", "cell_type", "program")


def read_signatures(path: str | PathLike[str]) -> dict[str, list[str]] | pd.DataFrame:
    """Gene sets by name, or centroids as genes × subtypes, for `ss.tl.score_programs`.

    A table has a header, and either a `gene` and a `subtype` column, a column of genes for each subtype, or
    genes in its first column and a column of numbers for each subtype.
    """
    path = existing_file(path)
    found = _read_gmt(path) if plain_name(path).endswith(".gmt") else _read_table(path)
    if not len(found):
        raise UnreadableError(f"{path} lists no genes.")
    return found


def _read_gmt(path: Path) -> dict[str, list[str]]:
    sets: dict[str, list[str]] = {}
    for number, line in enumerate(read_text(path).splitlines(), 1):
        cells = [cell.strip().strip('"') for cell in line.split("\t")]
        if not any(cells) or line.startswith("#"):
            continue
        if not cells[0] or not any(cells[2:]):
            raise UnreadableError(f"{path}, line {number}: expected a name, a description and genes, between tabs.")
        sets.setdefault(cells[0], []).extend(filter(None, cells[2:]))
    return sets


def _read_table(path: Path) -> dict[str, list[str]] | pd.DataFrame:
    cells = read_cells(path)
    header, body = list(cells.iloc[0]), cells.iloc[1:]
    names = list(map(column_name, header))
    if body.empty:
        return {}
    genes = next((names.index(name) for name in _GENE_COLUMNS if name in names), None)
    sets = next((names.index(name) for name in _SET_COLUMNS if name in names), None)
    if genes is not None and sets is not None:
        body = body[body[genes] != ""]
        if (unnamed := body[sets] == "").any():
            raise UnreadableError(f"{path}, line {unnamed.idxmax()}: the gene has no {header[sets]}.")
        # A name typed on every line is not always typed alike. Its first spelling stands.
        alike = body[sets].str.normalize("NFKC").str.casefold().str.rstrip(".")
        return {lines[sets].iloc[0]: list(lines[genes]) for _, lines in body.groupby(alike, sort=False)}

    numeric = [place for place in body if body[place].map(is_number).mean() > 0.5]
    if numeric and (genes is not None or 0 not in numeric):
        # R leaves the row names' column out of the header.
        header = ["", *header[:-1]] if header[0] and not header[-1] else header
        _require_distinct([header[place] for place in numeric], path)
        columns = {header[place]: numbers(body[place], path, header[place], missing=True) for place in numeric}
        return pd.DataFrame(columns, body[genes or 0].tolist())

    lists = [[gene for gene in body[place] if gene not in ("", "NA")] for place in body]
    if genes is not None or any(2 * len(set(members)) <= len(members) for members in lists if members):
        raise UnreadableError(f"{path} seems to have a gene on each line. Head its columns 'subtype' and 'gene'.")
    _require_distinct(header, path)
    return dict(zip(header, lists, strict=True))


def _require_distinct(names: list[str], path: Path) -> None:
    if not all(names) or len(set(names)) < len(names) or all(map(is_number, names)):
        raise UnreadableError(f"{path} needs a header that gives each subtype a name of its own, but has {names}.")
