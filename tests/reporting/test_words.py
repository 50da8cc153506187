"""What a report says: verdicts, comparisons, pictures, the methods and the reproduction."""

import json
import re
import runpy
from base64 import b64decode
from html import unescape
from io import BytesIO
from pathlib import Path
from shutil import copytree

import numpy as np
import pytest
import yaml
from PIL import Image
from scipy.ndimage import gaussian_filter
from sklearn.metrics import roc_auc_score
from textures import class_folders, texture

import fractcli
from fractcli.classification import gallery
from fractcli.descriptors import DESCRIPTORS
from fractcli.reporting.citations import literature
from fractcli.reporting.error_kinds import error_panels
from fractcli.reporting.feature_tables import difference_table
from fractcli.reporting.figures.scores import roc_figure
from fractcli.reporting.kinds import kind_of
from fractcli.reporting.methods import methods_of
from fractcli.reporting.summaries import remarks
from fractcli.results.classification import Classification
from fractcli.results.regression import Regression
from fractcli.results.segmentation import SegmentationScores
from fractcli.results.verdict import quantity
from fractcli.sources.samples import Sample
from fractcli.writing.jpeg import jpeg_text

ROOT = Path(__file__).parents[2]


def caveats(*sentences):
    return [{"kind": "verbatim", "verbatim": sentence} for sentence in sentences]


def made(kind, splits, count, name="study", **more):
    config = {
        "descriptors": [{"name": "lbp"}],
        "classifier": {"name": "lda"} if kind is Classification else None,
    }
    config |= {"protocol": None, "seed": 0, "distort": None, "shuffle_labels": False}
    fields = {
        "images": [f"{row}.png" for row in range(count)],
        "groups": list(range(count)),
    }
    fields |= {
        "created": "",
        "algorithms": [1],
        "protocol": "halves",
        "subset": False,
        "fingerprint": "f",
    }
    return kind(
        name=name, config=config, libraries={}, n_features=9, splits=splits, **fields | more
    )


def classified(labels, answers, classes=("crack", "dent", "good"), **more):
    """A split for each row of `answers`, which tests every image."""
    labels, splits = np.array(labels), []
    for predicted in np.atleast_2d(answers):
        figures = {
            "accuracy": 100 * np.mean(labels == predicted),
            "scores": np.eye(len(classes))[predicted],
        }
        rows = {"test": list(range(len(labels))), "predicted": predicted.tolist()}
        splits.append(figures | rows | {"n_train": len(labels), "chosen": None})
    more = {"has_pixels": False} | more  # so that the verdict says nothing of spots
    return made(
        Classification, splits, len(labels), classes=classes, labels=labels.tolist(), **more
    )


def numbers_in(sentence):
    return [float(each.replace(",", "")) for each in re.findall(r"\d[\d,]*(?:\.\d+)?", sentence)]


def names_in(sentence):
    """Return the quoted names of classes or results, in their order."""
    return re.findall(r"'(\w+)'", sentence)


def text_of(*results):
    return unescape(
        re.sub(r"<[^>]*>", " ", fractcli.report(*results).render("html").partition("</style>")[2])
    )


LABELS = [0] * 20 + [1] * 20 + [2] * 160
PASSES_MOST = [0] * 5 + [2] * 15 + [1] * 5 + [2] * 175


def test_a_model_that_passes_most_defects_is_not_flattered():
    verdict = classified(LABELS, PASSES_MOST, caveats=caveats("First.", "Second.")).verdict
    headline, cracks, dents, good, caveat = verdict
    assert (numbers_in(headline)[0], numbers_in(headline)[-1]) == (50, 33.3)
    assert "Balanced" in headline
    assert (names_in(cracks), numbers_in(cracks)) == (["crack", "good"], [25, 75])
    assert (names_in(dents), numbers_in(dents)) == (["dent", "good"], [25, 75])
    assert (names_in(good), numbers_in(good)) == (["good"], [100])
    assert caveat.endswith("First.")
    assert "not show" not in headline
    assert "not show" in classified(LABELS, [2] * 200).verdict[0]


def mostly_diseased():
    """Return a result that misses 20% of the commoner class, and rejects 10% of the healthy."""
    labels = [0] * 150 + [1] * 50
    answers = [0] * 120 + [1] * 30 + [0] * 5 + [1] * 45
    return classified(labels, answers, classes=("cancer", "normal"))


def test_the_commonest_class_is_not_taken_for_the_healthy_one():
    _, cancer, normal, _ = verdict = mostly_diseased().verdict
    assert (names_in(cancer), numbers_in(cancer)) == (["cancer", "normal"], [80, 20])
    assert (names_in(normal), numbers_in(normal)) == (["normal", "cancer"], [90, 10])
    assert "missed" in cancer
    assert not re.search("false|reject|passed", " ".join(verdict))


@pytest.mark.parametrize("side", [{"positive": "cancer"}, {"negative": "normal"}], ids=str)
def test_a_sought_class_gives_the_shares_missed_and_rejected(side):
    result = mostly_diseased()
    result.config |= side
    _, missed, rejected, _ = result.verdict
    assert re.search("20%.*'cancer'.*missed.*sensitivity.*80%", missed)
    assert re.search("10%.*'normal'.*rejected.*specificity.*90%", rejected)


def test_a_defect_of_the_wrong_kind_is_not_missed_and_is_the_cheapest_error():
    dents_as_cracks = [2] * 4 + [0] * 16 + [0] * 20 + [1] * 40 + [2] * 120
    other_split = [1] * 2 + dents_as_cracks[2:]
    result = classified(LABELS, [dents_as_cracks, other_split])
    unsided = result.model_copy(deep=True).errors_by_kind
    assert unsided.iloc[0][["label", "predicted"]].tolist() == ["dent", "crack"]

    result.config["negative"] = "good"
    _, missed, rejected, *_ = result.verdict
    assert numbers_in(missed)[0] == round(100 * 6 / 80)
    assert numbers_in(rejected) == [25, 75]

    errors = result.errors_by_kind
    kinds = errors[["label", "predicted"]].drop_duplicates().to_numpy().tolist()
    assert kinds == [["crack", "good"], ["good", "dent"], ["dent", "crack"], ["crack", "dent"]]
    assert errors[["row", "missed"]][:4].to_numpy().tolist() == [[2, 2], [3, 2], [0, 1], [1, 1]]
    assert errors.missed.sum() == (result.predictions.label != result.predictions.predicted).sum()


def test_of_many_classes_the_weakest_are_named():
    labels = np.arange(80) % 8
    answers = np.where(np.arange(80) // 8 < labels, 0, labels)
    _, *weakest, others, _ = classified(labels, answers, classes=list("abcdefgh")).verdict
    assert [names_in(sentence)[0] for sentence in weakest] == ["h", "g", "f"]
    assert numbers_in(others) == [60]


def test_each_caveat_is_said_once():
    first = classified(LABELS, PASSES_MOST, caveats=caveats("First.", "Second."))
    second = classified(LABELS, LABELS, name="other", caveats=caveats("Second.", "First."))
    texts = [repr(first), first._repr_html_()]
    for results in ([first], [first, second]):
        texts += [fractcli.report(*results).render(), text_of(*results)]
    assert {(text.count("First."), text.count("Second.")) for text in texts} == {(1, 1)}


def test_standard_error_does_not_repeat_the_caveats_of_the_output(cli):
    class_folders(Path("set"), 6, "{label}/{specimen}/{index}.png")
    options = ("set", "--descriptors", "lbp", "--repeats", 2, "--protocol", "stratified")
    as_json = cli("evaluate", *options, "--json")
    doubts = as_json.json[0]["doubts"]
    assert doubts[0] in as_json.err
    run = cli("evaluate", *options)
    assert {(run.err + run.out).count(doubt) for doubt in doubts} == {1}


def test_the_terminal_the_page_and_json_open_alike(cli, folder):
    options = (folder, "--descriptors", "lbp", "--repeats", 2, "--per-class", 6)
    [summary] = cli("evaluate", *options, "--json").json
    verdict = summary["verdict"]
    assert list(summary)[:2] == ["name", "verdict"]
    assert cli("evaluate", *options).out.splitlines()[: len(verdict)] == verdict
    lines = [line.strip() for line in text_of(fractcli.load_result(summary["file"])).splitlines()]
    assert list(filter(None, lines))[1 : 1 + len(verdict)] == verdict
    gravest, *others = fractcli.load_result(summary["file"]).caveats
    assert (gravest.kind, others[-1].kind) == ("no_specimens", "subset")
    assert gravest.text in verdict[-1]


def test_results_on_the_same_splits_are_compared_unasked(random):
    def result(name, errors):
        answers = np.where(random.random((10, 200)) < errors, (np.array(LABELS) + 1) % 3, LABELS)
        return classified(LABELS, answers, name=name)

    weak, good, twin = result("weak", 0.6), result("good", 0.1), result("twin", 0.1)
    apart = classified(LABELS[1:], [LABELS[1:]] * 2, name="apart")
    report = fractcli.report(weak, good, apart)
    [conclusion] = report.conclusions
    lead = good.balanced_accuracy - weak.balanced_accuracy
    assert (names_in(conclusion), numbers_in(conclusion)[0]) == (["good", "weak"], round(lead, 1))
    assert "balanced accuracy" in conclusion
    assert "Neither" not in conclusion
    assert conclusion in report.render()
    assert fractcli.report(compare=(weak, good)).conclusions == [conclusion]
    assert "Neither" in fractcli.report(good, twin).conclusions[0]
    assert conclusion in text_of(weak, good)


def regression(offsets, name="study"):
    values = 10_000.0 + 1000 * np.arange(8)
    splits = [
        {
            "n_train": 8,
            "test": list(range(8)),
            "predicted": (values + each).tolist(),
            "reach": 3e3,
            "median": 0,
        }
        for each in offsets
    ]
    return made(Regression, splits, 8, name, values=values.tolist())


def test_a_regression_shows_its_real_errors_in_plain_numbers():
    result = regression([1700, -1720])
    assert result.errors.error.tolist() == [-1720] * 8  # their mean is only -10
    assert "1,710" in result.verdict[0]
    assert not re.search(r"\de\+", text_of(result) + fractcli.report(result).render())
    assert [quantity(each) for each in (0, 0.012345, -98765.4, 1e-9)] == [
        "0",
        "0.0123",
        "-98,765",
        "1e-09",
    ]
    [conclusion] = fractcli.report(result, regression([10, -20], "close")).conclusions
    assert (names_in(conclusion), numbers_in(conclusion)[0]) == (["close", "study"], 1695)
    assert "mean error" in conclusion
    assert "Neither" not in conclusion


@pytest.mark.parametrize(("slope", "is_weak"), [(0.1, True), (0.9, False)])
def test_a_regression_that_barely_beats_the_median_is_called_weak(slope, is_weak):
    values = np.linspace(-1, 1, 40)
    split = {"n_train": 40, "test": list(range(40)), "predicted": (slope * values).tolist()}
    split |= {"reach": 1.15 - slope, "median": 0}
    result = made(Regression, [split], 40, values=values.tolist())
    assert result.p_value < 0.001
    assert ("weak" in result.verdict[0]) == is_weak
    assert ("prediction interval" in " ".join(result.verdict)) == is_weak


def test_a_segmentation_shows_each_class_its_areas_and_its_overlays():
    confusions = [[[0, 90, 0], [0, 5, 5]], [[0, 80, 0], [0, 0, 20]]]
    splits = [{"n_train": 2, "test": [0, 1], "confusions": confusions}]
    more = {"classes": ["<road>", "crack"], "colors": ["#000000", "#ff0000"], "background": 0}
    result = made(SegmentationScores, splits, 2, **more, caveats=caveats("First."))
    result.thumbnails = dict.fromkeys([0, 1], jpeg_text(Image.new("RGB", (8, 4)), 999))
    text = " ".join(text_of(result).split())
    wanted = ("crack 83.3 90.9 83.3 100.0 30 25", "83.3% and 90.9% for 'crack'", "<road>", "First.")
    assert [each for each in wanted if each not in text] == []
    assert re.search("predicted areas.*worst.*IoU 50.0%.*best.*IoU 100.0%", text)
    assert fractcli.report(result).render().startswith(result.verdict[0])
    assert numbers_in(result.verdict[1]) == [83, 0]  # the recall, and 100 minus the precision

    def finding(name, *counts):
        splits = [
            {"n_train": 1, "test": [0], "confusions": [[[0, 90, 0], [0, 10 - n, n]]]}
            for n in counts
        ]
        return made(SegmentationScores, splits, 2, name, **more)

    [conclusion] = fractcli.report(finding("few", 1, 2, 1), finding("most", 9, 9, 10)).conclusions
    assert (names_in(conclusion), numbers_in(conclusion)[0]) == (["most", "few"], 80)
    assert "IoU" in conclusion
    assert "Neither" not in conclusion


def test_the_figure_by_specimen_says_what_it_leaves_out():
    specimens = [f"s{row // 8}" for row in range(200)]  # s2 has cracks and dents
    remark = remarks(classified(LABELS, LABELS, specimens=specimens))[-1]
    assert numbers_in(remark)[-3:] == [1, 25, 8]  # specimens left out, of all, and their images
    assert "several labels" in remark


def test_the_methods_name_classes_features_and_references():
    result = classified(LABELS, [PASSES_MOST] * 2, caveats=caveats("First.", "Second."))
    result.splits[0].n_train = 199
    result.config["descriptors"].append({"name": "deep", "weights": "/home/someone/net.pt"})
    paragraph, references, settings = methods_of(result)
    wanted = (
        "'good' (160)",
        "local binary patterns (Ojala et al., 2002)",
        "199 to 200 images",
    )
    assert [each for each in wanted if each not in paragraph] == []
    authors = [each.split()[0] for each in references]
    assert authors == ["Boos", "Franco", "Nadeau", "Ojala", "Wightman", "Wilson"]
    assert "specimen" not in paragraph
    assert "quote" not in paragraph.lower()
    assert "weights: net.pt" in settings


def test_every_descriptor_has_words_and_every_work_a_reference():
    described = literature()["descriptors"]
    assert set(DESCRIPTORS) <= set(described)
    cited = {work for _, *works in described.values() for work in works}
    cited.update(*literature()["estimators"].values())
    assert cited <= set(literature()["references"])


def test_the_images_of_a_regression_span_its_values_although_each_specimen_holds_them_all():
    values = [0, 0, 0, 30, 70, 100] * 12
    result = Regression.model_construct(values=values, groups=[row // 6 for row in range(72)])
    rows = gallery.typical_rows(result)
    assert {values[row] for row in rows} == {0, 30, 70, 100}
    assert len({row // 6 for row in rows}) == 12


def sought(result, **side):
    result.config.update(side)
    return result


def illustrated(result, pixels):
    gallery.illustrate(result, [Sample("", Path(), array=pixels)] * len(result.images), 1)
    return result


def decoded(jpeg):
    return np.asarray(Image.open(BytesIO(b64decode(jpeg))).convert("L"))


def test_the_errors_shown_cover_each_kind_and_repeat_no_specimen():
    answers = [1] * 20 + [1] * 19 + [0] + [0] * 160
    result = classified(LABELS, answers, groups=[row // 5 for row in range(200)])
    shown = gallery.shown_errors(result)
    assert list(shown) == [(0, 1), (2, 0), (1, 0)]
    assert [len({row // 5 for row in rows}) for rows in shown.values()] == [4, 8, 1]
    assert list(map(len, shown.values())) == [4, 8, 1]


def test_every_defect_that_passed_as_good_is_pictured_and_listed_first():
    # Most defects pass once, but are more often predicted as the other defect.
    swapped = [1] * 20 + [0] * 20 + [0] * 100 + [2] * 60
    result = classified(LABELS, [PASSES_MOST, swapped, swapped], groups=[0, 1] * 100)
    result = illustrated(sought(result, negative="good"), np.zeros((8, 8), np.uint8))
    passed = {f"{row}.png" for row in range(40) if PASSES_MOST[row] == 2}

    panels = error_panels(result)
    assert [names_in(panel.title)[1] for panel in panels[:3]] == ["good", "good", "crack"]
    assert {card.file for panel in panels[:2] for card in panel.cards} == passed

    page = fractcli.report(result).render("html")
    for panel in panels:
        block = page.partition(f'id="{panel.anchor}"')[2].partition("</tbody>")[0]
        listed = re.findall("<th>(.*?)</th>", block)
        assert len(listed) == panel.n_images
        assert {card.file for card in panel.cards} <= set(listed)


def test_an_errors_box_comes_from_a_split_that_gave_its_answer():
    pixels = np.zeros((300, 400), np.uint8)
    places = [(50, 50), (350, 50), (50, 250)]
    for level, (x, y) in zip((80, 160, 240), places, strict=True):
        pixels[y - 20 : y + 20, x - 20 : x + 20] = level
    # Split k predicts class k for the crack, at places[k]. The good image has no location.
    result = classified([0, 2], [[0, 2], [1, 2], [2, 0]])
    for split, place in zip(result.splits, places, strict=True):
        split.places = [place, None]
    illustrated(result, pixels)

    boxes = {(each.row, each.predicted, each.split) for each in result.boxed_thumbnails}
    assert boxes == {(0, 0, 0), (0, 1, 1), (0, 2, 2)}
    cards = {tuple(names_in(panel.title)): panel.cards[0] for panel in error_panels(result)}
    for answer, level in (("dent", 160), ("good", 240)):
        card = cards["crack", answer]
        assert answer in card.caption
        assert decoded(card.pictures[1])[40, 40] == pytest.approx(level, abs=5)
    assert len(cards["good", "crack"].pictures) == 1


def test_a_box_of_format_3_is_not_passed_off_as_that_of_an_error():
    result = classified([0, 1, 2], [[0, 2, 2], [2, 2, 2]])
    for split, place in zip(result.splits, [(1, 1), (5, 5)], strict=True):
        split.places = [place, place, None]
    jpegs = dict.fromkeys("01", jpeg_text(Image.new("L", (8, 8)), 999))
    group = {"name": "places", "meaning": "spots", "importance": 1}
    aspects = [group | {"low": [2], "high": [0], "more": more} for more in (90, 55)]
    stored = result.model_dump(mode="json") | {"version": 3, "aspects": aspects}
    Path("old.json").write_text(json.dumps(stored | {"thumbnails": jpegs, "patches": jpegs}))

    old = fractcli.load_result("old.json")
    cards = {panel.cards[0].file: panel.cards[0] for panel in error_panels(old)}
    assert (len(cards["0.png"].pictures), "box" in cards["0.png"].caption) == (1, True)
    assert (len(cards["1.png"].pictures), "box" in cards["1.png"].caption) == (2, False)
    assert [group.extremes for group in old.aspects] == [("crack", "good"), None]
    assert "untested" in text_of(old)


@pytest.mark.parametrize("side", [{"negative": "good"}, {"positive": "dent"}, {}])
def test_the_roc_curve_is_that_of_what_is_sought(side, random):
    result = sought(classified(LABELS, PASSES_MOST), **side)
    scores = random.dirichlet([1, 1, 1], 200)
    result.splits[0].scores = scores
    _, *lines = roc_figure(result).figure.axes[0].lines
    if not side:
        assert len(lines) == 3
        return

    curve, dot = lines
    is_case = result.is_positive[LABELS]
    auc = roc_auc_score(is_case, scores[:, result.is_positive].sum(axis=1))
    assert np.trapezoid(curve.get_ydata(), curve.get_xdata()) == pytest.approx(1e4 * auc)
    assert dot.get_xydata().tolist() == [[0, 25]]


def test_a_regressions_plot_rings_its_pictures_whose_captions_have_few_digits():
    result = regression([0, 0])
    result.values = np.linspace(0, 1, 8).tolist()
    result.splits[0].predicted = [0.3] * 8
    result.splits[1].predicted = [0.0004615] * 8
    illustrated(result, np.zeros((8, 8), np.uint8))
    kind = kind_of(result)
    [plot] = kind.illustrations(result)
    captions = [card.caption for card in kind.evidence(result, [])["worst"]]

    _, dots, _, rings = plot.png.figure.axes[0].lines
    assert len(dots.get_xydata()) == 16
    assert rings.get_xydata().round(2).tolist() == list(map(numbers_in, captions))
    assert re.findall(r"[\d.]+", captions[0]) == ["1.00", "0.00"]


def test_clear_differences_are_shown_whatever_their_importance_and_no_others():
    def group(meaning, importance, *concordances):
        differences = [
            {"label": label, "concordance": concordance, "p_value": 0.001}
            for label, concordance in enumerate(concordances)
        ]
        return {
            "name": "",
            "meaning": meaning,
            "importance": importance,
            "differences": differences,
        }

    aspects = [group("edges", 30), group("spots", 0, 75, 20)]
    result = classified(LABELS, LABELS, aspects=aspects)
    assert difference_table(result, result.classes).blocks == [
        [["spots", "crack (75%)", "dent (80%)"]]
    ]
    assert "No feature group" not in text_of(result)
    assert "No feature group" in text_of(classified(LABELS, LABELS, aspects=aspects[:1]))


@pytest.mark.parametrize(("sign", "kind"), [(1, "bright spots"), (-1, "dark spots")])
def test_the_class_with_more_of_a_thing_is_named(sign, kind):
    def image(row):
        spots = row % 2 * (np.random.default_rng(row).random((64, 64)) < 0.01)
        ground = texture(row, 3, spots.shape) * 0.5 + 64
        return (ground + sign * 400 * gaussian_filter(spots * 1.0, 1)).clip(0, 255)

    images = [image(row).astype(np.uint8) for row in range(24)]
    result = fractcli.evaluate(images, ["plain", "spotted"] * 12, descriptors="plus", repeats=1)
    [rows] = difference_table(result, result.classes).blocks
    assert [f"{kind} about 4 pixels across", "spotted", "100%"] in [row[:3] for row in rows]


def test_a_page_of_2000_images_is_whole_and_under_5_mb(random):
    labels = np.arange(2000) % 10
    result = classified(labels, [(labels + 1) % 10], list("abcdefghij"))
    noise = Sample("", Path(), array=random.integers(0, 256, (512, 512, 3), np.uint8))
    gallery.illustrate(result, [noise] * 2000, 1)
    page = fractcli.report(result, result.model_copy(update={"name": "again"})).render("html")
    assert len(page.encode()) < 5e6
    assert len(re.findall(r"<th>\d+\.png</th>", page)) == 2 * 2000


def test_the_index_of_results_has_the_papers_in_order_and_then_every_other_table(tmp_path):
    copytree(ROOT / "results", tmp_path, dirs_exist_ok=True)
    new_table = "Above.\n\n| `A` | B |\n|---|---|\n| <i> | 1 |\n\nBelow.\n"
    (tmp_path / "studies/new.md").write_text(new_table)
    runpy.run_path(str(ROOT / "benchmarks/results_index.py"))["main"](tmp_path)
    page, readme = ((tmp_path / name).read_text("utf-8") for name in ("index.html", "README.md"))
    order = [
        "What was reproduced",
        "Not run: everything on UMD",
        "How to read",
        "arXiv",
        "Fig. 1.",
        "Table 1: box",
    ]
    order += [
        "Table 4: against",
        "Fig. 4 (UIUC).",
        "Table 5: plant",
        "Fig. 5.",
        "Table 1: Brodatz",
        "Our own studies",
    ]
    for text in (re.sub("<nav.*</nav>", "", page, flags=re.DOTALL), readme):
        places = [text.index(each) for each in order]
        assert places == sorted(places)
    anchors = re.findall(r' id="(.*?)"', page)
    targets = set(re.findall(r'href="#(.*?)"', page))
    assert len(anchors) == len(set(anchors))
    assert {"table-table4", "table-table_leaks", "table-speed-part5"} <= targets <= set(anchors)
    captions = re.findall("<figcaption>(.*?)<", page)
    assert len(captions) == len(set(captions))
    assert not any(caption.endswith(".png") for caption in captions)
    assert "<span>quoted</span>" not in page.partition("Our own studies</h2>")[0]
    assert page.count("A ratio is the baseline") == 10  # under each table of speed*.md
    assert "`" not in re.sub("<style.*</style>", "", page, flags=re.DOTALL)
    assert all(each in page for each in ("Above.", "<th>&lt;i&gt;</th>", "Below."))
    for file in tmp_path.glob("*/*.md"):
        link = f"({file.relative_to(tmp_path).as_posix()})"
        assert link in readme or file.read_text("utf-8").splitlines()[0] in readme


def chapter_titles(config, **changes):
    """Return the page's headings, for a copy of a shipped config with some keys changed."""
    keys = yaml.safe_load((ROOT / "configs" / config).read_text("utf-8")) | changes
    Path("table3.yaml").write_text(yaml.safe_dump(keys))
    return re.findall("<h2.*?>(.*?)</h2>", fractcli.report("table3.yaml").render("html"))


def test_a_papers_table_is_known_by_its_name_and_figures_and_not_by_its_title():
    assert "Silva and Florindo" in chapter_titles("table3.yaml", title="Reworded")
    assert chapter_titles("table2.yaml", title="Silva and Florindo, Table 3: mine") == []
    assert chapter_titles("table3.yaml", paper=None) == []


def test_the_methods_name_each_network():
    result = classified(LABELS, LABELS)
    backbones = ["resnet18.a1_in1k", "convnext_tiny.fb_in22k"]
    result.config["descriptors"] = [{"name": "deep", "backbone": name} for name in backbones]
    paragraph, _, _ = methods_of(result)
    assert all(name in paragraph for name in backbones)
