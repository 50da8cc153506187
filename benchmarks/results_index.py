"""Gather every table and figure of a folder of results into its index.html and README.md.

python benchmarks/results_index.py OUT_DIR

The tables lie in its folders papers, studies and speed. It measures nothing,
and takes a few seconds.
"""

import re
import sys
from pathlib import Path

import pandas as pd
from markdown_it import MarkdownIt  # it comes with rich
from markdown_it.tree import SyntaxTreeNode

from fractcli.reporting.page import page_of
from fractcli.reporting.reproduction import OWN_STUDIES, Chapter, chapters
from fractcli.writing.tables import Illustration, Table, markdown, markdown_text

TITLE = "Two papers on fractal texture descriptors, reproduced"
INTRODUCTION = (
    "fractcli recomputes the tables and figures of two papers that classify images by fractal "
    "measures of their texture. It has its own implementation of each method, and runs it on the "
    "papers' image sets."
)
CONTENTS = (
    "[index.html](index.html) has all of this on one page. The folder `papers` holds the papers' "
    "tables, as Markdown and CSV, and their figures. Our own work is in `studies` and `speed`."
)
# What begins the titles of a file whose own do not say what they are about.
TOPICS = {"table_dimensions": "Fractal dimensions: ", "table_pixels": "Labelling pixels: "}
# By the end of a figure's name.
CAPTIONS = {
    "_critical_difference": (
        "the mean ranks. A bar joins methods that Nemenyi's test does not tell apart."
    ),
    "_by_train_per_class": "accuracy by the number of training images. Bars are one deviation.",
}
REPEATABILITY = Chapter(
    "What repeats exactly",
    [
        "The command 'make reproduce' writes the papers' tables with fixed seeds. On other "
        "machines, the papers' own methods have given the same figures. The baselines that learn "
        "filters or a vocabulary move by a few tenths of a point, as do the pretrained networks.",
        "Each Markdown file ends with the command that wrote it, and the version of fractcli. "
        "Times differ from run to run.",
        "fractcli's own methods, and some settings that the papers leave open, were chosen with "
        "test accuracy on these sets in view, so their figures may be somewhat optimistic.",
    ],
)
SPEED = "Speed"


def text_of(node):
    """Return the plain text of a Markdown node, without its images."""
    if node.type == "image":
        return ""
    if node.type == "softbreak":
        return " "
    if not node.children:
        return node.content
    return "".join(map(text_of, node.children))


def records_beside(file):
    """Return the rows of the CSV file of the same name, if there is one."""
    csv_file = file.with_suffix(".csv")
    if not csv_file.exists():
        return []
    return pd.read_csv(csv_file, encoding="utf-8-sig").to_dict("records")


def parse_table(node, name, title, records, notes):
    """Return the `Table` of a Markdown node."""
    rows = []
    for section in node.children:  # the head, then the body
        for row in section.children:
            rows.append([text_of(cell) for cell in row.children])

    header_cells = node.children[0].children[0].children
    flush_left = sum(cell.attrs.get("style") == "text-align:left" for cell in header_cells)
    header, *body = rows
    return Table(name, title, header, [body], records, notes, max(flush_left, 1), bold_cells(node))


def bold_cells(table_node):
    """Return the row and column of each bold cell of a Markdown table's body."""
    bold = set()
    for body in table_node.children[1:]:
        for row, row_node in enumerate(body.children):
            for column, cell in enumerate(row_node.children):
                if any(node.type == "strong" for node in cell.walk()):
                    bold.add((row, column))
    return frozenset(bold)


def illustrations_in(node, folder):
    illustrations = []
    for descendant in node.walk():
        if descendant.type == "image":
            path = folder / descendant.attrs["src"]
            illustrations.append(Illustration(path.stem, descendant.content, path.read_bytes()))
    return illustrations


def exhibits_in(file):
    """Return the tables and figures of a Markdown file.

    A paragraph is a note to the table above it, or else to the first table of its section. One
    above the first section is a note to every section, and a first-level heading begins each title.
    """
    source = re.sub(r"<!--.*?-->", "", file.read_text("utf-8"))
    document = SyntaxTreeNode(MarkdownIt("js-default").parse(source))
    records = records_beside(file)

    exhibits = []
    title = file.stem.removeprefix("table_").replace("_", " ").capitalize()
    prefix = TOPICS.get(file.stem, "")
    preamble = []
    notes = preamble  # the latest table holds this very list, so later paragraphs reach it
    section_has_table = False
    for block in document.children:
        if block.tag == "h1":
            title = text_of(block)
            prefix = f"{title}: "
        elif block.type == "heading":
            title = prefix + text_of(block)
            notes = list(preamble)
            section_has_table = False
        elif block.type == "table":
            if section_has_table:
                title = ""
                notes = []
            exhibits.append(parse_table(block, file.name, title, records, notes))
            section_has_table = True
        else:
            exhibits += illustrations_in(block, file.parent)
            texts = [text_of(child) for child in block.children]
            notes.extend(text for text in texts if text)
    return exhibits


def insert_figure(exhibits, file):
    """Put a figure that `fractcli report` wrote after its table, or any other at the end."""
    for suffix, caption in CAPTIONS.items():
        for position, table in enumerate(exhibits):
            is_its_table = isinstance(table, Table) and file.stem.startswith(Path(table.name).stem)
            if is_its_table and file.stem.endswith(suffix):
                figure = Illustration(file.stem, f"{table.title}: {caption}", file.read_bytes())
                exhibits.insert(position + 1, figure)
                return
    exhibits.append(Illustration(file.stem, file.name, file.read_bytes()))


def collect_exhibits(folder):
    """Return what the Markdown files show, and then the pictures that none shows."""
    exhibits = []
    for file in sorted(folder.glob("*.md")):
        exhibits += exhibits_in(file)

    shown = {exhibit.name for exhibit in exhibits if isinstance(exhibit, Illustration)}
    for file in sorted(folder.glob("*.png")):
        if file.stem not in shown:
            insert_figure(exhibits, file)
    return exhibits


def linked(exhibits, folder):
    """Return the lines of a list that links each file, under the titles of what it holds."""
    titles_by_file = {}
    for exhibit in exhibits:
        if isinstance(exhibit, Table):
            titles = titles_by_file.setdefault(exhibit.name, [])
            if exhibit.title:
                titles.append(exhibit.title)
        else:
            titles_by_file[f"{exhibit.name}.png"] = [exhibit.caption]

    lines = []
    for file, titles in titles_by_file.items():
        first, *others = titles
        topic = first.partition(": ")[0] + ": "
        others = [title.removeprefix(topic) for title in others]
        text = markdown_text("; ".join([first, *others]))
        lines.append(f"- [{text}]({folder}/{file})")
    return lines


def embedded(exhibits, folder):
    """Return the lines that show each exhibit in full."""
    lines = []
    for exhibit in exhibits:
        if isinstance(exhibit, Table):
            # The title goes one level below the chapter's, and an empty one is dropped.
            demoted = "#" + markdown([exhibit])
            lines.append(demoted.removeprefix("### \n\n"))
        else:
            image = f"![{exhibit.name}]({folder}/{exhibit.name}.png)"
            lines += [image, "", markdown_text(exhibit.caption), ""]
    return lines


def readme(parts):
    """Return the text of README.md. The papers' tables stand in it, and the others are linked."""
    lines = [f"# {TITLE}", "", CONTENTS, ""]
    for chapter in parts:
        lines += [f"## {chapter.title}", ""]
        for paragraph in chapter.paragraphs:
            lines += [markdown_text(paragraph), ""]
        if chapter.title == OWN_STUDIES:
            lines += [*linked(chapter.exhibits, "studies"), ""]
        elif chapter.title == SPEED:
            lines += linked(chapter.exhibits, "speed")
        else:
            lines += embedded(chapter.exhibits, "papers")
    return "\n".join(lines).rstrip() + "\n"


def main(out):
    exhibits = collect_exhibits(out / "papers") + collect_exhibits(out / "studies")
    summary, *others = chapters(exhibits)
    summary = summary._replace(paragraphs=[INTRODUCTION, *summary.paragraphs])
    speed = Chapter(SPEED, exhibits=collect_exhibits(out / "speed"))
    parts = [summary, REPEATABILITY, *others, speed]
    (out / "index.html").write_text(page_of(TITLE, parts), "utf-8", newline="\n")
    (out / "README.md").write_text(readme(parts), "utf-8", newline="\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
