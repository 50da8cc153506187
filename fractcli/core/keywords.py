"""The options of the public functions and of the commands, each declared once.

Options come in groups, which are TypedDicts. A public function takes a group as
`**options: Unpack[Group]`, which type checkers read. Its command takes the same group, and offers
each key that has a `Flag` as an option of that name. A key without one is for Python alone.

`fractcli --help` imports this module, so it must import neither NumPy nor pydantic.
"""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import KW_ONLY, dataclass
from functools import wraps
from pathlib import Path
from typing import (
    TYPE_CHECKING,
    Annotated,
    Any,
    Literal,
    ParamSpec,
    Protocol,
    TypedDict,
    TypeVar,
    get_args,
    get_origin,
)

from .errors import InputError, naming, refuse_unknown
from .plugin_files import plugged_in

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

Parameters = ParamSpec("Parameters")
Returned = TypeVar("Returned")


class Fittable(Protocol):
    """A descriptor or a scikit-learn classifier."""

    def fit(self, *arguments: Any, **keywords: Any) -> Any: ...


class Splitter(Protocol):
    """A scikit-learn splitter."""

    def split(self, *arguments: Any, **keywords: Any) -> Any: ...


Named = str | Mapping[str, Any]  # a name, or `{name: {setting: value}}`
Component = Named | Fittable
ValueLists = Mapping[str, Iterable[Any]]  # of `sweep` or `tune`, by key
Kind = Literal["auto", "shape", "surface"]
Foreground = Literal["auto", "light", "dark"]
Strays = Literal["refuse", "keep", "drop"]  # what to do with outlying components
Program = Literal["imagej", "bonej"]  # whose box count to imitate
Level = Literal["plane", "rows", "none"]  # what is subtracted from a surface
LabelType = Literal["semantic", "instance"]  # whether values name classes, or number objects

# The headings under which --help lists the options.
READING = "Reading images"
RESOURCES = "Folders and cores"
METHOD = "Method"
SPLITS = "Splits"
OPERATING_POINT = "Operating point"
MEASURED = "What to measure"
SCALES = "Scales"


@dataclass(frozen=True)
class Flag:
    """How the command line offers a keyword: `per_class` becomes `--per-class`.

    A `bool` is a switch. A `bool | None` also has a negative, such as `--no-color`.

    Parameters
    ----------
    help : str
        Its text in --help.
    panel : str, optional
        Its heading in --help. By default it is "Options".
    parsed_as : type, optional
        The type that the command line reads. By default it is the first that the keyword allows.
    metavar : str, optional
        What --help calls its value.
    min, max : int, optional
        The bounds of a number, inclusive.
    envvar : str, optional
        The environment variable that sets it.
    default : object, optional
        Shown in --help, and passed on. Without one, an option that is left out is not passed.
    """

    help: str
    panel: str | None = None
    _: KW_ONLY
    parsed_as: Any = None
    metavar: str | None = None
    min: int | None = None
    max: int | None = None
    envvar: str | None = None
    default: object = None


# Options that some commands take by themselves, outside a group.
DataDir = Annotated[
    Path | str | None,
    Flag(
        "The folder that holds the benchmark sets.",
        RESOURCES,
        envvar="FRACTCLI_DATA",
        default="datasets",
    ),
]
CacheDir = Annotated[
    Path | str | None,
    Flag(
        "Where features are cached. [default: the user's cache]", RESOURCES, envvar="FRACTCLI_CACHE"
    ),
]
ResultsDir = Annotated[
    Path | str | None,
    Flag("Where results are saved.", RESOURCES, envvar="FRACTCLI_RESULTS", default="runs"),
]
Plugin = Annotated[
    Path | str | Sequence[Path | str] | None,
    Flag(
        "Load descriptors from this Python file. Each goes by its class name in lower case.",
        METHOD,
        parsed_as=list[Path],
        metavar="FILE.py",
    ),
]
Private = Annotated[bool, Flag("Leave out pictures, paths, and the names of files and specimens.")]


class LayoutKeywords(TypedDict, total=False):
    """How the images of a folder or listing, their labels and their masks are found."""

    pattern: Annotated[
        str | None,
        Flag(
            "Read the class and the specimen from file names, as in '{label}_{group}_*'.", READING
        ),
    ]
    columns: Annotated[
        str | None,
        Flag("Name the columns of a CSV listing, as in 'path=name,label=Grade'.", READING),
    ]
    root: Annotated[
        Path | str | None,
        Flag(
            "The folder that a listing's paths are relative to. [default: the listing's folder]",
            READING,
            metavar="FOLDER",
        ),
    ]
    masks: Annotated[
        Path | str | None,
        Flag("A folder with a mask for each image. Black areas are not measured.", READING),
    ]


class PixelKeywords(TypedDict, total=False):
    """What the pixels of an image and of its mask mean."""

    channel: Annotated[
        int | None, Flag("The channel to read, counted from 1.", READING, metavar="N", min=1)
    ]
    page: Annotated[
        int | None,
        Flag("The page of a stack to read, counted from 1.", READING, metavar="N", min=1),
    ]
    value_range: Annotated[
        str | Sequence[float] | None,
        Flag(
            "The pixel values of black and white, such as 0,4095. [default: from the file]",
            READING,
            metavar="LOW,HIGH",
        ),
    ]
    no_data: Annotated[
        str | float | Sequence[float] | None,
        Flag(
            "The pixel values that mark missing data, such as -9999,1e20, or the word none.",
            READING,
            metavar="VALUE",
        ),
    ]
    mask_background: Annotated[
        str | int | None,
        Flag(
            "The value or #rrggbb colour that masks have outside the region. [default: black]",
            READING,
            metavar="VALUE",
        ),
    ]
    mask_order: Annotated[
        Literal["stored", "position"] | None,
        Flag(
            "Ignore the positions recorded in masks and label images. "
            "With 'stored', they match the image in the order in which it is stored or numbered. "
            "With 'position', their pages match its slices in order of increasing position.",
            READING,
            parsed_as=str,
            metavar="ORDER",
        ),
    ]


class SourceKeywords(LayoutKeywords, PixelKeywords, total=False):
    """How a source is read. These are the fields of `SourceOptions`."""

    margin: Annotated[
        int | None, Flag("Widen each mask by this many pixels.", READING, metavar="PIXELS", min=0)
    ]


class OneImageKeywords(SourceKeywords, total=False):
    """The options of a job that reads one image."""

    jobs: Annotated[
        int | None,
        Flag(
            "The number of cores to use. [default: all]", RESOURCES, metavar="N", min=-1, max=1024
        ),
    ]


class BatchKeywords(OneImageKeywords, total=False):
    """The options of a job that reads many images."""

    scheduler: Annotated[str | None, Flag("Run on the Dask cluster at this address.", RESOURCES)]
    skip_bad: Annotated[bool, Flag("Skip unusable images instead of stopping.", READING)]


class CachedBatchKeywords(BatchKeywords, total=False):
    """The options of a job that caches the features of many images."""

    cache_dir: CacheDir


class LabelKeywords(TypedDict, total=False):
    """Which values of a label image are the background, and which are unlabelled."""

    background: Annotated[
        str | int | None,
        Flag(
            "The value or #rrggbb colour of the background in label images, or the word none.",
            READING,
            metavar="VALUE",
        ),
    ]
    ignore: Annotated[
        str | int | None,
        Flag(
            "The value or #rrggbb colour of unlabelled pixels in label images.",
            READING,
            metavar="VALUE",
        ),
    ]


class FeatureKeywords(SourceKeywords, total=False):
    """Which features are computed, and of which images."""

    data_dir: DataDir
    classes: Annotated[
        int | Sequence[str] | None, Flag("Use only the first N classes.", READING, metavar="N")
    ]
    per_class: Annotated[int | None, Flag("Use only N images of each class.", READING, metavar="N")]
    subset: Mapping[str, Any] | None
    plugin: Plugin
    descriptors: Annotated[
        str | Sequence[Component] | Fittable | None,
        Flag("The descriptors to compute, such as bc,l or auto,deep. [default: auto]", METHOD),
    ]
    omit: str | None
    color: Annotated[bool | None, Flag("Whether colour helps to distinguish the classes.", METHOD)]
    zoom_varies: Annotated[
        bool | None, Flag("Whether magnification varies between images.", METHOD)
    ]
    fixed_orientation: Annotated[
        bool | None, Flag("Whether all images have the same orientation.", METHOD)
    ]
    version: int | None


class SideKeywords(TypedDict, total=False):
    """Which classes are sought."""

    positive: Annotated[
        str | int | None,
        Flag("The positive class, which you want to detect.", OPERATING_POINT, metavar="CLASS"),
    ]
    negative: Annotated[
        str | int | None,
        Flag(
            "The normal class, such as good. All other classes then count as positive.",
            OPERATING_POINT,
            metavar="CLASS",
        ),
    ]


class LearningKeywords(FeatureKeywords, SideKeywords, total=False):
    """The features, and how a classifier learns from them."""

    classifier: Annotated[
        Component | None,
        Flag(
            "The classifier: mix, kernel, lda, svm, knn or a plug-in. "
            "[default: the one that suits the descriptors]",
            METHOD,
        ),
    ]
    priors: Annotated[
        Literal["equal", "observed"] | None,
        Flag(
            "The class priors: 'equal' for all classes, "
            "or 'observed' for their frequencies among the images. [default: equal]",
            METHOD,
            parsed_as=str,
        ),
    ]
    augment: Annotated[
        bool | None, Flag("Also train on noisy, blurred and compressed images.", METHOD)
    ]
    defect_masks: Annotated[
        "Path | str | Iterable[ArrayLike | None] | None",
        Flag(
            "A folder of masks that mark the defects. An image without a mask has no defect.",
            READING,
            parsed_as=Path,
            metavar="FOLDER",
        ),
    ]
    tune: ValueLists | None
    sensitivity: Annotated[
        float | None,
        Flag(
            "Set the decision threshold to detect this percentage of the positive cases.",
            OPERATING_POINT,
            metavar="PERCENT",
        ),
    ]


class ExperimentKeywords(LearningKeywords, total=False):
    """All that defines an evaluation. By these options `report` finds its result again."""

    protocol: Annotated[
        Named | Splitter | None,
        Flag(
            "How to split into training and test images: "
            "halves, kfold, leave_one_group_out, given, paper or stratified. "
            "The last ignores specimens and near-duplicates. "
            "[default: the source's own split, or else halves]",
            SPLITS,
        ),
    ]
    repeats: Annotated[int | None, Flag("The number of random splits. [default: 10]", SPLITS)]
    folds: Annotated[int | None, Flag("The number of folds for kfold. [default: 5]", SPLITS)]
    train_per_class: Annotated[
        int | None,
        Flag("Train on N random images of each class, and test on the rest.", SPLITS, metavar="N"),
    ]
    test: Annotated[
        Path | str | None,
        Flag("Train on the whole first source, and test on this one.", SPLITS, metavar="SOURCE"),
    ]
    seed: Annotated[int | None, Flag("The seed of the random splits. [default: 0]", SPLITS)]
    name: Annotated[str | None, Flag("The name under which the result is saved.", SPLITS)]
    distort: Mapping[str, float] | None
    shuffle_labels: bool | None
    features: Path | str | None


class ThresholdKeywords(SideKeywords, total=False):
    """How a model's threshold is moved."""

    threshold: Annotated[
        float | None,
        Flag(
            "Predict a positive class when its probability reaches this value, such as 0.2. "
            "[default: as in training]",
            OPERATING_POINT,
            metavar="P",
        ),
    ]


class PredictKeywords(CachedBatchKeywords, ThresholdKeywords, total=False):
    """The options of `predict`."""

    plugin: Plugin


class ExplainKeywords(OneImageKeywords, total=False):
    """The options of `explain`."""

    plugin: Plugin


class MapKeywords(ExplainKeywords, ThresholdKeywords, total=False):
    """The options of `predict_map`."""


class ExtractKeywords(CachedBatchKeywords, FeatureKeywords, total=False):
    """The options of `extract`."""

    distort: Mapping[str, float] | None


class EvaluateKeywords(CachedBatchKeywords, ExperimentKeywords, LabelKeywords, total=False):
    """The options of `evaluate`."""

    results_dir: ResultsDir
    save: bool | None
    private: Private
    resume: Annotated[bool, Flag("Skip experiments whose results are already saved.")]


class TrainKeywords(CachedBatchKeywords, LearningKeywords, LabelKeywords, total=False):
    """The options of `train`."""

    all_images: Annotated[bool, Flag("Also train on the test images of a given split.")]


class SegmentKeywords(OneImageKeywords, LabelKeywords, total=False):
    """The options of the function `segment`."""

    descriptors: Annotated[
        str | Sequence[Component] | None,
        Flag(
            "With --strokes, use auto,deep to add a pretrained network's features. [default: auto]"
        ),
    ]
    force_label: Annotated[bool, Flag("Also label the areas that are unlike every class.")]


class SegmentFilesKeywords(BatchKeywords, SegmentKeywords, total=False):
    """The options of `segment_files`, and of the command `segment`."""


class MeasureKeywords(LabelKeywords, total=False):
    """The options of the function `measure`."""

    outline: Annotated[bool, Flag("Measure the outline of the shape.", MEASURED)]
    skeleton: Annotated[bool, Flag("Measure the skeleton of the shape.", MEASURED)]
    volume: Annotated[
        bool, Flag("Treat the pages of a stack, or a folder of slices, as one volume.", MEASURED)
    ]
    strays: Annotated[
        Strays | None,
        Flag(
            "What to do with outlying components, such as a scale bar. [default: refuse]", MEASURED
        ),
    ]
    level: Annotated[
        Level | None,
        Flag(
            "How to level a surface: subtract its fitted plane, also each row's offset, "
            "or nothing. [default: plane]",
            MEASURED,
        ),
    ]
    like: Annotated[
        Program | None, Flag("Count boxes as this program does with its default settings.", SCALES)
    ]
    lacunarity_sizes: Annotated[
        "ArrayLike | None",
        Flag("Box sizes in pixels for the lacunarity only.", SCALES, parsed_as=str),
    ]
    pixel_size: Annotated[
        str | None,
        Flag("The size of a pixel, such as 0.5um or 0.5x0.5x2um. [default: from the file]", SCALES),
    ]


class MeasureTableKeywords(BatchKeywords, MeasureKeywords, total=False):
    """The options of `measure_table`, and of the command `measure`."""

    kind: Annotated[
        Kind | None,
        Flag(
            "What the image shows. With auto, binary images and label images are shapes.",
            MEASURED,
            default="auto",
        ),
    ]
    foreground: Annotated[
        Foreground | None, Flag("Whether the shape is light or dark.", MEASURED, default="auto")
    ]
    threshold: Annotated[
        float | None, Flag("The pixel value that separates dark from light.", MEASURED)
    ]
    objects: Annotated[
        bool, Flag("Measure each label or connected component separately.", MEASURED)
    ]
    label_type: Annotated[
        LabelType | None,
        Flag(
            "With --objects, whether a label image's values identify classes or objects.", MEASURED
        ),
    ]
    sizes: Annotated[
        "ArrayLike | None", Flag("Box sizes in pixels, such as 3,9,27.", SCALES, parsed_as=str)
    ]


def with_keywords(function: Callable[Parameters, Returned]) -> Callable[Parameters, Returned]:
    """Return the function with its group of keywords listed and checked.

    Parameters
    ----------
    function : callable
        Its last parameter may be `**options: Unpack[Group]`.

    Returns
    -------
    callable
        A wrapper whose signature names each keyword of the group. It raises InputError for an
        unknown keyword, leaves those that are None out of `options`, limits BLAS to `jobs`
        threads, and runs the files of `plugin`.
    """
    own_parameters, group = parameters_and_group(function)
    parameters = list(own_parameters)
    for name, annotation in group.items():
        parameters.append(_keyword_parameter(name, annotation))

    known_names = []
    for parameter in parameters:
        if parameter.kind != inspect.Parameter.VAR_POSITIONAL:
            known_names.append(parameter.name)

    @wraps(function)
    def wrapper(*arguments: Parameters.args, **keywords: Parameters.kwargs) -> Returned:
        with naming(function.__name__):
            refuse_unknown("option", keywords, known_names)
        for name in group.keys() & keywords.keys():
            if keywords[name] is None:
                del keywords[name]
        with _limit_blas_threads(keywords.get("jobs")), plugged_in(keywords.get("plugin", ())):
            return function(*arguments, **keywords)

    signature = inspect.signature(function)
    wrapper.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    return wrapper


def parameters_and_group(
    function: Callable[..., object],
) -> tuple[list[inspect.Parameter], dict[str, Any]]:
    """Return a function's own parameters, and the keywords of its group.

    Parameters
    ----------
    function : callable
        Its last parameter may be `**options: Unpack[Group]`.

    Returns
    -------
    parameters : list of inspect.Parameter
        All but `options`.
    group : dict
        The annotation of each key of the group, if there is one.
    """
    parameters = list(inspect.signature(function).parameters.values())
    if parameters[-1].kind != inspect.Parameter.VAR_KEYWORD:
        return parameters, {}

    options = parameters.pop()
    [group] = get_args(options.annotation)
    return parameters, group.__annotations__


def _keyword_parameter(name: str, annotation: Any) -> inspect.Parameter:
    """Return a key of a group as `help` is to show it: with its type, and without its `Flag`."""
    if get_origin(annotation) is Annotated:
        annotation, _ = get_args(annotation)

    default = None
    if annotation is bool:
        default = False
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation
    )


def _limit_blas_threads(jobs: object) -> AbstractContextManager[object]:
    """Return a context that limits BLAS and OpenMP to `jobs` threads, if that is a valid number."""
    if not isinstance(jobs, int) or jobs < 1:
        return nullcontext()

    from .workers import limited_threads

    return limited_threads(jobs)


def options_among(options: Mapping[str, Any], names: Iterable[str]) -> dict[str, Any]:
    """Return the options that have one of these names.

    Parameters
    ----------
    options : mapping
        The keywords of a public function.
    names : iterable of str
        Such as the fields of a class of settings.

    Returns
    -------
    dict
    """
    wanted = set(names)
    return {name: value for name, value in options.items() if name in wanted}


def refuse_unused(given: Mapping[str, Any], used: Iterable[str], job: str) -> None:
    """Raise InputError for the first option that is set and would be ignored.

    Parameters
    ----------
    given : mapping
        The options by name. One whose value is None is not set.
    used : iterable of str
        The names of those that have an effect.
    job : str
        Completes the message "... does not apply to", as "label images" does.
    """
    used_names = set(used)
    for name, value in given.items():
        if value is not None and name not in used_names:
            flag = name.replace("_", "-")
            raise InputError(f"`{name}` (--{flag}) does not apply to {job}")
