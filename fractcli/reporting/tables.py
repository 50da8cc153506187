"""The table that a table config describes: accuracies, published figures, tests and times."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, NamedTuple

from ..classification.config import Heading, Quote, TableConfig
from ..classification.experiment import Experiment
from ..classification.source import Source
from ..core.errors import InputError, unknown
from ..results.classification import Classification
from ..results.grid_values import value_text
from ..results.result import Result
from ..results.verdict import quantity
from ..writing.tables import Table, accuracy_text
from .baseline import BaselineTest, baseline_notes, baseline_record, baseline_tests
from .published import Published, published_table
from .sweep_curves import swept_keys
from .words import listed

# The section of the rows whose published figures come from another paper.
_QUOTED = "quoted"
# A sweep of these keys varies the conditions of a test, and not the method.
_CONDITION_KEYS = {"train_per_class", "seed", "distort"}
_TIME_DIGITS = 2  # significant ones

Results = Mapping[tuple[str, str], Classification]  # by (method, set) label


class CellTexts(NamedTuple):
    """What a table prints of one cell."""

    measured: str
    published: str
    difference: str


class _Quantity(NamedTuple):
    """One of the things that a table prints of each cell."""

    heading: str  # of its column
    row_name: str  # of its row, where the rows are sets
    text_of: Callable[["Cell"], str]


@dataclass(frozen=True)
class Cell:
    """One method on one data set: its experiment, its result and its published accuracy."""

    experiment: Experiment | None
    result: Classification | None
    published: Published | None
    absent: bool = False  # its method needs something that is not installed
    stands_alone: bool = False  # a quoted figure in a table without columns for published ones
    test: BaselineTest | None = None
    is_best: bool = False  # of its set; only a table with a baseline says so

    @property
    def planned(self) -> bool:
        """Whether the config asks for it to be measured."""
        return self.absent or self.experiment is not None

    @property
    def comparable(self) -> bool:
        """Whether it was measured on the whole, undistorted set, under the paper's own protocol."""
        if not (self.experiment and self.result and self.published):
            return False
        config = self.experiment.config
        if self.result.subset or config.distort or config.shuffle_labels:
            return False
        return self.experiment.has_protocol(self.published.protocol)

    @property
    def difference(self) -> float | None:
        """Measured minus published, between the figures as they are printed."""
        if not (self.result and self.published and self.comparable):
            return None
        return self.published.difference_of(self.result.headline.value)

    @property
    def status(self) -> str:
        if self.result and self.result.subset:
            return "subset"
        if self.result:
            return "measured"
        if self.planned:
            return "not run"
        return "quoted only"

    def texts(self) -> CellTexts:
        """Return what a table prints of it."""
        published = "-"
        if self.published:
            published = accuracy_text(self.published.accuracy, self.published.std)
        if self.stands_alone:
            # The table prints only the first of the three.
            return CellTexts(published, "-", "-")

        measured = self._measured_text()
        if self.published and self.published.trained_on_three:
            published += "¹"
            if self.comparable:
                measured += "¹"

        difference = "-"
        if self.difference is not None:
            difference = f"{self.difference:+.1f}"
        return CellTexts(measured, published, difference)

    def _measured_text(self) -> str:
        if self.result:
            headline = self.result.headline
            return accuracy_text(headline.value, headline.std) + _caveats_text(self.result)
        if self.planned:
            return "not run"
        return "-"

    def test_text(self) -> str:
        """Return its adjusted p-value against the baseline, or why it has none."""
        if self.test is None:
            return "-"
        return self.test.text

    def extract_text(self) -> str:
        """Return the milliseconds to extract one image's features."""
        seconds = self.time_record()["extract_seconds"]
        if seconds is None:
            return "-"
        return _time_text(1000 * seconds)

    def fit_text(self) -> str:
        """Return the seconds to fit one split."""
        seconds = self.time_record()["fit_seconds"]
        if seconds is None:
            return "-"
        return _time_text(seconds)

    def time_record(self) -> dict[str, float | None]:
        """Return the columns of the CSV that `show_time` adds."""
        if not (self.result and self.result.seconds):
            return {"extract_seconds": None, "fit_seconds": None}
        seconds = self.result.seconds
        return {"extract_seconds": seconds.extract, "fit_seconds": seconds.fit}

    def record(self) -> dict[str, Any]:
        """Return the columns of the CSV that every table has."""
        record: dict[str, Any] = {
            "status": self.status,
            "measured_mean": None,
            "measured_std": None,
            "features": None,
            "published_mean": None,
            "published_std": None,
            "difference": self.difference,
            "published_is_quoted": None,
            "published_note": None,
        }
        if self.result:
            headline = self.result.headline
            record["measured_mean"] = round(headline.value, 2)
            record["measured_std"] = round(headline.std, 2)
            record["features"] = self.result.n_features
        if self.published:
            record["published_mean"] = self.published.accuracy
            record["published_std"] = self.published.std
            record["published_note"] = self.published.note
            if self.published.quoted:
                record["published_is_quoted"] = "yes"
            else:
                record["published_is_quoted"] = "no"
        return record


@dataclass(frozen=True)
class MethodRow:
    """One method, with a cell for each data set."""

    label: str
    section: str
    cells: list[Cell]
    stated_label: str  # without the values of a sweep
    swept: dict[str, Any] = field(default_factory=dict)


class _Body(NamedTuple):
    """The printed part of a `Table`."""

    header: list[str]
    blocks: list[list[list[str]]]
    text_columns: int
    bold: set[tuple[int, int]]


def classifications(source: Source, results: Mapping[tuple[str, str], Result]) -> Results:
    """Return the results of a table's cells, or raise InputError if one has no accuracy."""
    checked = {}
    for labels, result in results.items():
        if not isinstance(result, Classification):
            raise InputError(
                f"{source.name}: a table holds accuracies; evaluate each regression by itself"
            )
        checked[labels] = result
    return checked


def config_table(source: Source, table: TableConfig, results: Results) -> Table:
    """Return the table of a table config. `results` are by (method, set) label."""
    methods = _method_rows(source, table, results)
    methods += [_quoted_row(source, table, quote) for quote in table.quotes]

    if table.rows == "sets":
        body = _body_by_set(table, methods)
    else:
        body = _body_by_method(table, methods)
    return Table(
        name=source.name,
        title=table.title,
        header=body.header,
        blocks=body.blocks,
        records=_records(table, methods),
        notes=_notes(table, methods),
        text_columns=body.text_columns,
        bold=frozenset(body.bold),
        bold_meaning="the best measured figure of each set",
    )


def _method_rows(source: Source, table: TableConfig, results: Results) -> list[MethodRow]:
    """Return the paper's rows in its order, with the config's other methods after them."""
    published = {}
    if table.paper:
        published = published_table(table.paper, table.table)
    published_names = list(dict.fromkeys(name for name, _ in published))

    # A method of the config takes the row of the published one that it reproduces.
    configured = {}
    for method in table.methods:
        if not method.published:
            configured[method.label] = method
        elif method.published in published_names:
            configured[method.published] = method
        else:
            cause = unknown("published method", method.published, published_names)
            raise InputError(f"{source.name}: {cause}")

    tests = baseline_tests(source, table, results)
    best = set()
    if table.baseline is not None:
        best = _best_cells(results)

    rows = []
    for name in dict.fromkeys([*published_names, *configured]):
        heading = configured.get(name, Heading(label=name, stated_label=name))
        label = heading.label
        section = heading.section

        cells = []
        for column in table.sets:
            cell = Cell(
                experiment=source.experiments.get((label, column.label)),
                result=results.get((label, column.label)),
                published=published.get((name, column.keys.get("dataset", ""))),
                absent=(label, column.label) in source.absent,
                test=tests.get((label, column.label)),
                is_best=(label, column.label) in best,
            )
            cells.append(cell)

        if any(cell.published and cell.published.quoted for cell in cells):
            section = _QUOTED
        rows.append(MethodRow(label, section, cells, heading.stated_label, heading.swept))
    return rows


def _best_cells(results: Results) -> set[tuple[str, str]]:
    """Return the labels of each set's best cells. Figures that are printed alike are tied."""
    printed = {labels: round(result.headline.value, 1) for labels, result in results.items()}
    highest: dict[str, float] = {}
    for (_, data_set), value in printed.items():
        highest[data_set] = max(value, highest.get(data_set, value))
    return {labels for labels, value in printed.items() if value == highest[labels[1]]}


def _quoted_row(source: Source, table: TableConfig, quote: Quote) -> MethodRow:
    """Return a row of published figures, each under the set that has its protocol."""
    published = published_table(quote.paper, quote.table)
    names = {name for name, _ in published}
    if quote.method not in names:
        raise InputError(f"{source.name}: {unknown('published method', quote.method, names)}")

    cells = []
    for column in table.sets:
        figure = published.get((quote.method, column.keys.get("dataset", "")))
        if figure and figure.protocol != column.keys.get("protocol", "paper"):
            figure = None
        cells.append(Cell(None, None, figure, stands_alone=not table.paper))
    return MethodRow(quote.label, _QUOTED, cells, quote.label)


def _further_quantities(table: TableConfig) -> list[_Quantity]:
    """Return what the table prints of each cell after its accuracy."""
    quantities = []
    if table.paper:
        quantities.append(_Quantity("Published", "published", lambda cell: cell.texts().published))
        quantities.append(_Quantity("Diff.", "difference", lambda cell: cell.texts().difference))
    if table.baseline is not None:
        quantities.append(_Quantity("p (Holm)", "p (Holm)", Cell.test_text))
    if table.show_time:
        quantities.append(_Quantity("Extract (ms)", "extract (ms)", Cell.extract_text))
        quantities.append(_Quantity("Fit (s)", "fit (s)", Cell.fit_text))
    return quantities


def _set_name(data_set: Heading) -> str:
    """Return a set's label. That of a sweep leaves the keys to a note, as in "UIUC (5)"."""
    if not data_set.swept:
        return data_set.label
    values = ", ".join(value_text(value) for value in data_set.swept.values())
    return f"{data_set.stated_label} ({values})"


def _body_by_set(table: TableConfig, methods: list[MethodRow]) -> _Body:
    """Return a block of rows for each data set, with a column for each method."""
    quantities = _further_quantities(table)
    first_row_name = ""
    if quantities:
        first_row_name = "measured"
    text_columns = 2

    blocks = []
    bold = set()
    for set_index, data_set in enumerate(table.sets):
        cells = [method.cells[set_index] for method in methods]
        accuracies = [cell.texts().measured for cell in cells]
        rows = [[_set_name(data_set), first_row_name, *accuracies]]
        for _, row_name, text_of in quantities:
            rows.append(["", row_name, *map(text_of, cells)])
        blocks.append(rows)

        for column, cell in enumerate(cells, text_columns):
            if cell.is_best:
                bold.add((set_index * len(rows), column))

    labels = [method.label for method in methods]
    return _Body(["Set", "", *labels], blocks, text_columns, bold)


def _body_by_method(table: TableConfig, methods: list[MethodRow]) -> _Body:
    """Return a row for each method, in a block for each section."""
    has_sections = any(method.section for method in methods)
    header = ["Method"]
    if has_sections:
        header.insert(0, "")
    text_columns = len(header)

    if table.show_features:
        header.append("Features")
    quantities = _further_quantities(table)
    accuracy_columns = []
    for data_set in table.sets:
        accuracy_columns.append(len(header))
        header.append(_set_name(data_set))
        header += [each.heading for each in quantities]

    blocks = []
    for section, members in groupby(methods, key=lambda method: method.section):
        rows = [_method_texts(table, method, quantities) for method in members]
        if has_sections:
            # A section is named in its first row, but each quoted row says that it is quoted.
            for position, row in enumerate(rows):
                if position == 0 or section == _QUOTED:
                    row.insert(0, section)
                else:
                    row.insert(0, "")
        blocks.append(rows)

    bold = set()
    for row_index, method in enumerate(methods):
        for column, cell in zip(accuracy_columns, method.cells, strict=True):
            if cell.is_best:
                bold.add((row_index, column))
    return _Body(header, blocks, text_columns, bold)


def _method_texts(table: TableConfig, method: MethodRow, quantities: list[_Quantity]) -> list[str]:
    row = [method.label]
    if table.show_features:
        row.append(_feature_counts_text(method))
    for cell in method.cells:
        row.append(cell.texts().measured)
        row += [each.text_of(cell) for each in quantities]
    return row


def _feature_counts_text(method: MethodRow) -> str:
    counts = set()
    for cell in method.cells:
        if cell.result:
            counts.add(str(cell.result.n_features))
    if not counts:
        return "-"
    return "/".join(sorted(counts))


def _time_text(time: float) -> str:
    if time == 0:
        return "0"
    return quantity(time, _TIME_DIGITS)


def _caveats_text(result: Classification) -> str:
    """Return what sets a cell apart from the others of its column, in parentheses."""
    caveats = []
    if result.subset:
        caveats.append("subset")
    if result.classes_differ_in_size:
        caveats.append("balanced")
    if result.skipped_images:
        caveats.append(f"{len(result.skipped_images)} images skipped")
    if result.leaking:
        caveats.append(f"{len(result.leaking.test)} leaking images left out")

    if not caveats:
        return ""
    return f" ({', '.join(caveats)})"


def _records(table: TableConfig, methods: list[MethodRow]) -> list[dict[str, Any]]:
    keys = _keys_of_sweeps([*table.methods, *table.sets])
    records = []
    for method in methods:
        for data_set, cell in zip(table.sets, method.cells, strict=True):
            if not (cell.planned or cell.published):
                continue
            labels = {
                "section": method.section,
                "method": method.stated_label,
                "set": data_set.stated_label,
            }
            figures = _figures_record(table, cell)

            values = method.swept | data_set.swept
            swept = {}
            for key in keys:
                column = key
                if key in figures:  # `features` is both a key of a config and a column
                    column = f"sweep.{key}"
                swept[column] = _swept_value(values, key)
            records.append(labels | swept | figures)
    return records


def _figures_record(table: TableConfig, cell: Cell) -> dict[str, Any]:
    record = cell.record()
    if table.baseline is not None:
        record |= baseline_record(cell.test)
        if cell.is_best:
            record["best"] = "yes"
        else:
            record["best"] = "no"
    if table.show_time:
        record |= cell.time_record()
    return record


def _keys_of_sweeps(headings: list[Heading]) -> list[str]:
    return swept_keys([heading.swept for heading in headings])


def _swept_value(values: Mapping[str, Any], key: str) -> float | str | None:
    """Return a number as it is, any other value as text, and None for a key that is not swept."""
    if key not in values:
        return None
    value = values[key]
    if isinstance(value, int | float) and not isinstance(value, bool):
        return value
    return value_text(value)


def _notes(table: TableConfig, methods: list[MethodRow]) -> list[str]:
    cells = []
    for method in methods:
        cells += method.cells

    notes = [
        "Cells are accuracies in percent: the mean ± the standard deviation over the splits.",
        *table.notes,
    ]
    if any(cell.result and cell.published and not cell.comparable for cell in cells):
        notes.append("No difference is given where the images or the protocol are not the paper's.")
    if table.paper and any(cell.published and cell.published.trained_on_three for cell in cells):
        notes.append(
            "¹ Trained on three samples of KTH-TIPS2b and tested on one; all others train on one."
        )
    if table.baseline is not None:
        tests = [cell.test for cell in cells if cell.test]
        notes += baseline_notes(table.baseline, tests)
    if table.show_time:
        notes.append("Times are medians on one core: to extract from an image, and to fit a split.")
    return notes + _sweep_notes(table)


def _sweep_notes(table: TableConfig) -> list[str]:
    notes = []
    keys_of_sets = _keys_of_sweeps(table.sets)
    if keys_of_sets:
        notes.append(f"A set's values of {listed(keys_of_sets)} are in parentheses.")

    keys = _keys_of_sweeps([*table.methods, *table.sets])
    names = {key.partition(".")[0] for key in keys}
    if names - _CONDITION_KEYS:
        notes.append(
            "The best cell of a sweep was picked on test images, so its figure is optimistic. "
            "The key 'tune' chooses within each training part."
        )
    elif names:
        notes.append(
            "To choose a setting, use 'tune': a sweep's best cell is picked on test images."
        )
    return notes
