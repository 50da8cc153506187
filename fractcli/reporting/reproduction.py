"""The papers' tables and figures in their order, after a summary of how well they are reproduced.

It reads only finished tables, so that it also serves those that lie in a folder.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import PurePath
from typing import TYPE_CHECKING, NamedTuple

from ..classification.config import SHIPPED, TableConfig, read_yaml
from ..core.settings import validated
from ..results.result import slug
from ..writing.tables import Illustration, Table
from .citations import literature
from .published import Published, published_cells
from .shortfalls import shortfall_table
from .words import listed

if TYPE_CHECKING:
    import pandas as pd

Exhibit = Table | Illustration
OWN_STUDIES = "Our own studies"
METHOD_CAPTION = "The method step by step, on scikit-image's photograph of gravel."
MODEL_CAPTION = (
    "The statistical model. Lines follow Silva and Florindo's eqs. 20, 22 and 30; dots are "
    "measured on random points of self-similar sets. Eq. 30 holds for whole dimensions only."
)
_CONFUSION = "Colour shows the share of each true class, over all splits."
_OF_BC = f"Confusion matrix of BC. {_CONFUSION}"
_OF_PLATES = f"Confusion matrix on Brodatz. {_CONFUSION}"


class Chapter(NamedTuple):
    """A titled part of a page.

    Parameters
    ----------
    title : str
        Its heading, or "" for none.
    paragraphs : sequence of str
        The text, which comes first.
    exhibits : sequence of Table or Illustration
        The tables and figures, in order.
    """

    title: str
    paragraphs: Sequence[str] = ()
    exhibits: Sequence[Exhibit] = ()


class PaperTable(NamedTuple):
    """A table of a paper."""

    number: str
    config_name: str  # of the shipped config that reproduces it, and so of our table


class PaperFigure(NamedTuple):
    """A figure of a paper."""

    number: str  # with what sets it apart, where several of ours redraw one of the paper's
    name_pattern: str  # a regular expression for the name of our figure
    caption: str


class Paper(NamedTuple):
    """A paper that is reproduced."""

    authors: str
    reference: str  # its key in literature.yaml
    contents: tuple[PaperTable | PaperFigure, ...]
    proposed_method: str  # the row of its own method
    remark: str


PAPERS = (
    Paper(
        authors="Silva and Florindo",
        reference="Silva and Florindo, 2021",
        contents=(
            PaperFigure("Fig. 1", "figure1_method", METHOD_CAPTION),
            PaperFigure("Figs. 2 and 3", "figures2_3_model", MODEL_CAPTION),
            PaperTable("Table 1", "table1"),
            PaperTable("Table 2", "table2"),
            PaperTable("Table 3", "table3"),
            PaperTable("Table 4", "table4"),
            PaperFigure("Fig. 4 (KTH-TIPS2b)", "table2_bc_kth_tips2b_confusion", _OF_BC),
            PaperFigure("Fig. 4 (UIUC)", "table2_bc_uiuc_confusion", _OF_BC),
            PaperFigure("Fig. 4 (UMD)", "table2_bc_umd_confusion", _OF_BC),
            PaperTable("Table 5", "table5"),
            PaperFigure(
                "Fig. 5",
                "table2_bc_1200tex_confusion",
                f"Confusion matrix of the plants. {_CONFUSION}",
            ),
        ),
        proposed_method="Proposed",
        remark=(
            "The paper takes fractal measures of local binary patterns. It quotes the figures of "
            "its baselines from other papers, with other splits and classifiers, so those rows are "
            "expected to differ more."
        ),
    ),
    Paper(
        authors="Florindo and Bruno",
        reference="Florindo and Bruno",
        contents=(
            PaperFigure(
                "Fig. 2",
                "table_brodatz_.*_curves",
                "The descriptors of two images from each of three classes.",
            ),
            PaperTable("Table 1", "table_brodatz"),
            PaperFigure("Fig. 4 (lacunarity)", "table_brodatz_lacunarity_.*_confusion", _OF_PLATES),
            PaperFigure("Fig. 4 (Gabor)", "table_brodatz_gabor_.*_confusion", _OF_PLATES),
        ),
        proposed_method="Lacunarity",
        remark=(
            "The paper takes the lacunarity of the grey surface at many scales. It gives only the "
            "number of features of each baseline, so ours are reconstructions. Its Figs. 1 and 3 "
            "are illustrations, and are not redrawn."
        ),
    ),
)
_LEGEND = {
    "64.7±3.6": (
        "Percent of test images classified correctly: the mean ± standard deviation over splits"
    ),
    "Published, Diff.": "The paper's figure, and ours minus the paper's, in percentage points",
    "¹": "Trained on three samples of KTH-TIPS2b, and not on one",
    "not run": "It can be measured, but the images or the weights were not at hand",
    "-": (
        "There is no such figure: it was not published, is not measured here, or cannot be compared"
    ),
    "paper, quoted": (
        "Rows whose published figure the paper measured itself, or took from another paper. The "
        "figure beside it, under the set's name, is ours"
    ),
    "added, ours": "Rows that are not in the paper: further known methods, and fractcli's own",
    "Ratio, 4.1x": (
        "In a table of speed, the time of a baseline over fractcli's, unless its title "
        "says otherwise. Above 1, fractcli is faster. docs/reference/speed.md has the baselines"
    ),
    "LBP": (
        "Local binary patterns: a code for each pixel, from which of its neighbours are brighter"
    ),
    "BC, BM, L, MF": (
        "Fractal measures of those codes: box counting, Bouligand-Minkowski dilation, lacunarity "
        "and the multifractal spectrum"
    ),
    "LDA, SVM, NNC": (
        "Classifiers: linear discriminant analysis, a linear support vector machine, and the "
        "nearest neighbour"
    ),
    "plus, auto, deep": (
        "fractcli's descriptors: an extension of the paper's, the default, and a pretrained network"
    ),
    "KTH-TIPS2b": (
        "11 materials (Mallikarjuna and others, 2006). 4 splits, each of which trains on one "
        "sample of every material"
    ),
    "UIUC, UMD": (
        "25 textures each (Lazebnik, Schmid and Ponce, 2005; Xu, Ji and Fermüller, 2009). 10 "
        "random halves"
    ),
    "1200Tex": "Leaves of 20 plant species (Casanova, Sá Junior and Bruno, 2009). 10 random halves",
    "Brodatz": "Windows of 111 photographs (Brodatz, 1966). 10 random halves",
}


def anchor_of(exhibit: Exhibit) -> str:
    """Return the anchor of a table or a figure on a page."""
    if isinstance(exhibit, Illustration):
        return f"figure-{slug(exhibit.name)}"
    # A table that was read from a folder has its file's suffix.
    return f"table-{slug(PurePath(exhibit.name).stem)}"


def chapters(exhibits: Sequence[Exhibit]) -> list[Chapter]:
    """Return the tables and figures, sorted into chapters by the paper that they reproduce.

    Parameters
    ----------
    exhibits : sequence of Table or Illustration
        Finished tables and figures.

    Returns
    -------
    list of Chapter
        A summary, the shortfalls, a legend, a chapter for each paper that has a table here, and
        one for all other exhibits. Without a paper's table there is one chapter, without a title.
    """
    exhibits_of = {}
    placed_names = set()
    for paper in PAPERS:
        own_exhibits = _exhibits_of_paper(paper, exhibits)
        if _tables(own_exhibits):
            exhibits_of[paper] = own_exhibits
            placed_names.update([exhibit.name for exhibit in own_exhibits])

    others = [exhibit for exhibit in exhibits if exhibit.name not in placed_names]
    if not exhibits_of:
        return [Chapter("", exhibits=others)]

    references = literature()["references"]
    all_chapters = [
        _summary_chapter(exhibits_of),
        *_shortfall_chapters(exhibits_of),
        _legend_chapter(),
    ]
    for paper, own_exhibits in exhibits_of.items():
        paragraphs = [references[paper.reference], paper.remark]
        all_chapters.append(Chapter(paper.authors, paragraphs, own_exhibits))
    if others:
        all_chapters.append(Chapter(OWN_STUDIES, ["These are not in the papers."], others))
    return all_chapters


def _exhibits_of_paper(paper: Paper, exhibits: Sequence[Exhibit]) -> list[Exhibit]:
    """Return those that reproduce the paper, in its order and with its numbers in the captions."""
    illustrations = [exhibit for exhibit in exhibits if isinstance(exhibit, Illustration)]
    ordered: list[Exhibit] = []
    for item in paper.contents:
        if isinstance(item, PaperFigure):
            for illustration in illustrations:
                if re.fullmatch(item.name_pattern, illustration.name):
                    title = f"{paper.authors}, {item.number}"
                    caption = f"{title}. {item.caption}"
                    ordered.append(replace(illustration, caption=caption, title=title))
        else:
            ordered += _reproductions(item, exhibits)
    return ordered


def _reproductions(paper_table: PaperTable, exhibits: Sequence[Exhibit]) -> list[Table]:
    """Return the tables that are named after its config, and hold its published figures."""
    tables = []
    for table in _tables(exhibits):
        # A table that was read from a folder has its file's suffix.
        if PurePath(table.name).stem != paper_table.config_name:
            continue
        if "published_mean" not in table.frame:
            continue

        # A user's own config may have the same name.
        labels = _cell_labels(_cells_with_published(table))
        if labels and set(labels) <= _published_figures(paper_table).keys():
            tables.append(table)
    return tables


@cache
def _published_figures(paper_table: PaperTable) -> dict[tuple[str, str], Published]:
    """Return the paper's figures by the (method, set) labels that they have in our table."""
    keys = read_yaml(SHIPPED / f"{paper_table.config_name}.yaml")
    return published_cells(validated(TableConfig, keys))


def _cells_with_published(table: Table) -> "pd.DataFrame":
    return table.frame.infer_objects().dropna(subset="published_mean")


def _cell_labels(cells: "pd.DataFrame") -> list[tuple[str, str]]:
    return list(zip(cells.method, cells.set, strict=True))


def _tables(exhibits: Sequence[Exhibit]) -> list[Table]:
    return [exhibit for exhibit in exhibits if isinstance(exhibit, Table)]


def _legend_chapter() -> Chapter:
    rows = [[term, meaning] for term, meaning in _LEGEND.items()]
    legend = Table("legend", "", ["In a table", "Means"], [rows], records=[], text_columns=2)
    return Chapter("How to read the tables", exhibits=[legend])


def _summary_chapter(exhibits_of: dict[Paper, list[Exhibit]]) -> Chapter:
    """Return the chapter on how closely the measured figures agree with the published ones."""
    import pandas as pd

    paragraphs = []
    rows = []
    links = {}
    all_cells = []
    for paper, exhibits in exhibits_of.items():
        paper_cells = []
        paper_tables = [item for item in paper.contents if isinstance(item, PaperTable)]
        for paper_table in paper_tables:
            figures = _published_figures(paper_table)
            for table in _reproductions(paper_table, exhibits):
                cells = _cells_with_published(table)
                protocols = [figures[labels].protocol for labels in _cell_labels(cells)]
                paper_cells.append(cells.assign(published_protocol=protocols))
                for row in _agreement_rows(paper, paper_table, cells):
                    rows.append(row)
                    links[row[0]] = anchor_of(table)

        by_table = pd.concat(paper_cells, keys=range(len(paper_cells)), names=["table"])
        paragraphs += _proposed_method_paragraphs(paper, by_table)
        all_cells += paper_cells
    paragraphs += _not_compared_paragraphs(pd.concat(all_cells))

    header = [
        "",
        "Published",
        "Compared",
        "Within 1 point",
        "Within 3",
        "Furthest below",
        "Furthest above",
    ]
    note = (
        "The first four columns count cells. "
        "The last two are our figure minus the paper's, in points."
    )
    agreement = Table("closeness", "", header, [rows], records=[], notes=[note], links=links)
    return Chapter("What was reproduced, and how closely", paragraphs, [agreement])


def _shortfall_chapters(exhibits_of: dict[Paper, list[Exhibit]]) -> list[Chapter]:
    """Return a chapter on the cells that lie clearly below the papers', if there are any."""
    import pandas as pd

    all_cells = []
    links = {}
    for paper, exhibits in exhibits_of.items():
        paper_tables = [item for item in paper.contents if isinstance(item, PaperTable)]
        for paper_table in paper_tables:
            title = f"{paper.authors}, {paper_table.number}"
            for table in _reproductions(paper_table, exhibits):
                cells = _cells_with_published(table)
                all_cells.append(cells.assign(title=title, config_name=paper_table.config_name))
                links[title] = anchor_of(table)

    low_cells = shortfall_table(pd.concat(all_cells))
    if low_cells is None:
        return []
    return [Chapter("What does not reproduce", exhibits=[replace(low_cells, links=links)])]


def _agreement_rows(paper: Paper, table: PaperTable, cells: "pd.DataFrame") -> list[list[str]]:
    """Return a table's row, or two rows if it has both the paper's method and baselines."""
    name = f"{paper.authors}, {table.number}"
    is_proposed = cells.method == paper.proposed_method
    if not is_proposed.any():
        return [_agreement_row(name, cells)]
    return [
        _agreement_row(f"{name}: its method", cells[is_proposed]),
        _agreement_row(f"{name}: baselines", cells[~is_proposed]),
    ]


def _agreement_row(name: str, cells: "pd.DataFrame") -> list[str]:
    differences = cells.difference.dropna()
    within_one = (differences.abs() <= 1).sum()
    within_three = (differences.abs() <= 3).sum()
    return [
        name,
        str(len(cells)),
        str(len(differences)),
        str(within_one),
        str(within_three),
        _furthest_text(differences[differences < 0]),
        _furthest_text(differences[differences > 0]),
    ]


def _furthest_text(differences: "pd.Series") -> str:
    if differences.empty:
        return "-"
    return f"{max(differences, key=abs):+.1f}"


def _proposed_method_paragraphs(paper: Paper, cells: "pd.DataFrame") -> list[str]:
    """Return a paragraph on the accuracy of the paper's own method, if that was compared."""
    compared = cells.dropna(subset="difference").reset_index("table")
    proposed = compared[compared.method == paper.proposed_method]
    if proposed.empty:
        return []

    accuracies = []
    for name, published, difference in proposed[["set", "published_mean", "difference"]].to_numpy():
        accuracies.append(f"{published + difference:.1f}% on {name} (published {published:.1f}%)")
    paragraph = f"The accuracy of {paper.authors}'s method is {listed(accuracies)}."

    # Figures that were published under different protocols cannot be ranked.
    paired = compared.merge(
        proposed, on=["table", "set", "published_protocol"], suffixes=("", "_own")
    )
    lower_in_paper = paired.published_mean < paired.published_mean_own
    higher_here = paired.measured_mean > paired.measured_mean_own
    reversals = paired[lower_in_paper & higher_here]
    if not reversals.empty:
        names = listed(list(reversals.method + " on " + reversals.set))
        paragraph += f" Against the paper's ranking, these baselines score higher here: {names}."
    return [paragraph]


def _not_compared_paragraphs(cells: "pd.DataFrame") -> list[str]:
    """Return paragraphs on the published figures that have no measured counterpart."""
    is_measured = cells.status.isin(["measured", "subset"])
    set_was_used = cells.set.isin(cells.set[is_measured])

    not_run = [f"everything on {name}" for name in cells.set[~set_was_used].unique()]
    missing = cells[set_was_used & ~is_measured]
    for method, method_cells in missing.groupby("method", sort=False):
        not_run.append(f"{method} on {', '.join(method_cells.set.unique())}")

    paragraphs = []
    if not_run:
        paragraphs.append(f"Not run: {'; '.join(not_run)}.")
    n_incomparable = (is_measured & cells.difference.isna()).sum()
    if n_incomparable:
        paragraphs.append(
            f"{n_incomparable} cells were measured on a subset or under another protocol, "
            "and are not compared."
        )
    return paragraphs
