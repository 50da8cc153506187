"""The examples in the docs are run as they stand."""

import re
import shlex
import shutil
import subprocess
from contextlib import chdir
from glob import glob
from pathlib import Path

import pandas as pd
import pytest

import fractcli
from fractcli.classification.config import Config, TableConfig
from fractcli.classification.source import load
from fractcli.core.settings import settings_of
from fractcli.descriptors import DESCRIPTORS
from fractcli.learn.classifiers import CLASSIFIERS

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", ROOT / "datasets" / "README.md", *sorted(DOCS.rglob("*.md"))]


def blocks(page, *languages):
    found = re.findall(r"```(\w+)\n(.*?)```", page.read_text("utf-8"), re.DOTALL)
    return [(language, code) for language, code in found if language in languages]


def command_lines(code):
    """Yield the words of each command in a shell block, with wildcards expanded."""
    for line in code.replace("\\\n", " ").splitlines():
        words = []
        for word in shlex.split(line, comments=True):
            matches = sorted(glob(word))  # noqa: PTH207
            words += matches or [word]
        if words:
            yield words


def save_named_blocks(page):
    """Write each block that the page tells its reader to save, just before or after it."""
    text = page.read_text("utf-8")
    block = r"```(?:python|yaml)\n((?:(?!```).)*)```"
    for name, code in re.findall(rf"Save (?:it|this) as\s`([\w.]+)`:\s+{block}", text, re.DOTALL):
        Path(name).write_text(code)
    for code, name in re.findall(rf"{block}\s+Save that as `([\w.]+)`", text, re.DOTALL):
        Path(name).write_text(code)


def run_blocks(page, cli):
    save_named_blocks(page)
    names = {"__name__": "__main__"}
    for language, code in blocks(page, "python", "sh"):
        if language == "python":
            exec(code, names)
            continue
        for program, *arguments in command_lines(code):
            assert program == "fractcli", f"{page.name}: fence `{program}` as console"
            cli(*arguments)


@pytest.fixture(scope="module")
def tutorial_folder(tmp_path_factory):
    """Return what the tutorial's first example writes, which the other pages begin with."""
    root = tmp_path_factory.mktemp("tutorial")
    _, code = blocks(DOCS / "guides/tutorial.md", "python")[0]
    with chdir(root):
        exec(code, {})
    return root


@pytest.fixture(scope="module")
def shared_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "python", "sh")], ids=lambda page: page.stem
)
def test_every_example_runs(page, cli, shared_cache, tutorial_folder, monkeypatch):
    monkeypatch.setenv("FRACTCLI_CACHE", str(shared_cache))
    if page.stem != "tutorial":
        shutil.copytree(tutorial_folder, Path(), dirs_exist_ok=True)
    run_blocks(page, cli)
    if page.stem == "tutorial":
        found = pd.read_csv("predictions.csv")
        correct = [label in path for path, label in zip(found.path, found.guess, strict=True)]
        assert correct == [True] * 12


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")
def test_the_guides_fragment_compiles_in_a_two_column_article(cli):
    page = DOCS / "guides/compare.md"
    run_blocks(page, cli)
    [(_, article)] = blocks(page, "latex")
    assert "twocolumn" in article
    Path("article.tex").write_text(article)

    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "article.tex"]
    run = subprocess.run(command, capture_output=True, text=True, check=False)
    assert run.returncode == 0, run.stdout
    assert "Overfull" not in run.stdout


@pytest.mark.parametrize(
    "page", [*PAGES, ROOT / "CHANGELOG.md", ROOT / "CONTRIBUTING.md"], ids=lambda page: page.stem
)
def test_every_link_leads_somewhere(page):
    for target, _, anchor in re.findall(
        r"\]\((?!http)([^)#\s]*)(#([^)]*))?\)", page.read_text("utf-8")
    ):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text("utf-8"), re.MULTILINE)
            assert anchor in {
                re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings
            }, target


def test_the_configs_page_loads_and_names_every_key():
    page = DOCS / "reference/configs.md"
    for _, code in blocks(page, "yaml"):
        Path("example.yaml").write_text(code)
        assert load("example.yaml").experiments
    assert [
        key
        for key in (*Config.model_fields, *TableConfig.model_fields)
        if f"`{key}`" not in page.read_text("utf-8")
    ] == []


def test_the_manual_names_every_descriptor_classifier_and_setting():
    manual = "".join(page.read_text("utf-8") for page in PAGES)
    words = {
        word
        for name, each in (DESCRIPTORS | CLASSIFIERS).items()
        for word in (name, *settings_of(each))
    }
    assert [word for word in sorted(words) if f"`{word}`" not in manual] == []


def test_the_readme_repeats_the_accuracies_of_the_results():
    stated = re.findall(r"\d+\.\d±\d\.\d", (ROOT / "README.md").read_text("utf-8"))
    tables = "".join(
        (ROOT / f"results/{name}.md").read_text("utf-8")
        for name in ("papers/table3", "papers/table_brodatz", "studies/table_auto")
    )
    assert stated
    assert [figure for figure in stated if figure not in tables] == []


def test_every_table_of_the_results_names_a_target_and_a_version():
    targets = re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text("utf-8"), re.MULTILINE)
    tables = list((ROOT / "results").glob("*/*.md"))
    assert tables
    for table in tables:
        last_line = table.read_text("utf-8").splitlines()[-1]
        signature = re.fullmatch(r"Written by `make (.+)` with fractcli [\d.]+\.", last_line)
        assert signature and signature[1] in targets, table


def test_every_public_name_has_an_example():
    undocumented = [
        name for name in fractcli.__all__ if ">>>" not in (getattr(fractcli, name).__doc__ or "")
    ]
    assert undocumented == []
