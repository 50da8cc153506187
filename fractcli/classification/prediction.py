"""`predict`: a model's answers for new images."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from ..core.errors import InputError, naming
from ..core.keywords import PredictKeywords, with_keywords
from ..core.outputs import checked_output
from ..core.settings import from_options
from ..core.workspace import Workspace, workspace_of
from ..images.picture import Picture
from ..sources.arrays import listed
from ..sources.samples import Sample
from ..sources.source import Images, SourceOptions, input_files, read_source
from ..store.archive import Trained, opened_archive
from ..store.features import Features
from ..store.metadata import Metadata
from ..writing.csv_file import write_csv
from .crops import ImageBatch
from .model import AT_EDGE, NO_MASK, Model, stored_model
from .model_file import FORMAT
from .shortcuts import file_metadata
from .threshold import ThresholdOptions

if TYPE_CHECKING:
    import pandas as pd


_NOT_OF_IMAGES = "this model labels pixels, not images; use `fractcli segment --model`"
_PROBABILITY_DECIMALS = 4


@with_keywords
def predict(
    model: Trained | Path | str,
    images: Images,
    groups: ArrayLike | None = None,
    *,
    force_label: bool = False,
    by_specimen: bool = False,
    output: Path | str | None = None,
    force: bool = False,
    **options: Unpack[PredictKeywords],
) -> "pd.DataFrame":
    """Return a label or a value for each image, unless it is out of distribution.

    Parameters
    ----------
    model : Model, or the path of one
    images : files, folders or listings, or a sequence of arrays
    groups : sequence, optional
        For arrays: each image's specimen.
    force_label : bool
        Answer also for images that are unlike the training images.
    by_specimen : bool
        Give one row a specimen, from the mean over its images. In a model of defects, a defect in
        any image makes the specimen defective.
    output : path, optional
        A .csv file to write as well.
    force : bool
        Replace `output` even if it holds something else.
    threshold : float, optional
        Predict the positive class once its probability reaches this, from 0 to 1.
    positive, negative : str, optional
        For `threshold`: the class that is sought, or else the normal one. By default it is the one
        that `train` was given or, in a model of defects, the class that has none.
    pattern, columns, masks, margin, channel, page, value_range, no_data
        As for `evaluate`. The channel, page, margin and code for no data are by default the
        model's.
    skip_bad, jobs, scheduler, cache_dir
        As for `evaluate`.

    Returns
    -------
    DataFrame
        `path`, `label`, `confidence`, `guess`, `reason` and a `p_CLASS` for each class. A
        regression has `value`, `low` and `high` in place of the label and the probabilities. A
        model of small defects adds `x` and `y`, the centre of the patch with the highest score.

    Examples
    --------
    >>> from skimage import data
    >>> import fractcli
    >>> model = fractcli.train("demo", descriptors="lbp", classes=3)
    >>> predict(model, [data.grass()[:128, :128]]).label.tolist()
    ['grass']
    """
    workspace = workspace_of(options)
    reading = from_options(SourceOptions, options)
    loaded = deciding_model(model, options, workspace)
    images = listed(images)
    samples = samples_for(loaded, images, groups, reading, workspace)
    target = None
    if output:
        inputs = input_files(samples, images, model)
        target = checked_output(output, force, (".csv",), inputs)
    if by_specimen and not all(sample.group for sample in samples):
        raise InputError(
            "--by-specimen needs each image's specimen, from a listing's group column or --pattern"
        )

    tell_of_model(loaded, workspace)
    table = prediction_table(loaded, samples, workspace, force_label, by_specimen)
    if target:
        write_csv(target, rounded(table))
    return table


def prediction_table(
    model: Model,
    samples: Sequence[Sample],
    workspace: Workspace,
    force_label: bool,
    by_specimen: bool = False,
) -> "pd.DataFrame":
    """Return the table of `predict` for some samples: a whole batch, or one image of a stream."""
    extractors = model.extractors
    if model.masked:
        extractors.append(Metadata())
    features = Features(samples, extractors, workspace)
    masked = None
    if model.masked:
        masked = file_metadata(features.table(Metadata()), features.samples)["masked"]

    batch = ImageBatch(features.table, lambda row: features.samples[row].picture(), workspace.jobs)
    outputs = model.outputs(batch)
    reasons = model.reasons_to_abstain(features.table, outputs, masked)
    abstains = np.array([bool(reason) for reason in reasons])
    table = model.answers(outputs, reasons, force_label)
    _warn_of_reasons(table, abstains.sum(), force_label, workspace)

    if by_specimen:
        specimens = [sample.group for sample in features.samples]
        return model.by_specimen(outputs, abstains, specimens, force_label)
    table.insert(0, "path", [sample.name for sample in features.samples])
    locations = model.positions(features.table, table.guess.tolist())
    return table.assign(**locations)


def _warn_of_reasons(
    table: "pd.DataFrame", rejected: int, force_label: bool, workspace: Workspace
) -> None:
    """Say how many guesses may be extrapolations, and how many images are out of distribution."""
    at_edge = table.reason.ne("").sum() - rejected  # the others with a reason got an answer
    if at_edge:
        workspace.warn(f"{at_edge} of {len(table)} guesses are {AT_EDGE}")

    if rejected:
        message = f"{rejected} of {len(table)} images are unlike the training images"
        if not force_label:
            message += (
                " and get no answer; the column `reason` says why (--force-label answers anyway)"
            )
        workspace.warn(message)


def as_model(model: Trained | Path | str) -> Model:
    """Return a model of images, loading it if a path is given. A segmentation model is refused."""
    if isinstance(model, Model):
        return model
    if not isinstance(model, str | PathLike):
        raise InputError(_NOT_OF_IMAGES)
    with opened_archive(model) as (header, arrays):
        if header["format"] != FORMAT:
            raise InputError(_NOT_OF_IMAGES)
        return stored_model(header, arrays)


def deciding_model(
    model: Trained | Path | str, options: Mapping[str, Any], workspace: Workspace
) -> Model:
    """Return a model of images with the threshold that `options` give, and say what that is."""
    moved = from_options(ThresholdOptions, options)
    loaded = as_model(model).with_threshold(moved)
    rule = loaded.threshold
    if rule is not None and moved.threshold is not None:
        workspace.tell(rule.text)
    return loaded


def tell_of_model(model: Model, workspace: Workspace) -> None:
    """Say what holds for all of a model's predictions: its caveat, and what decides in it."""
    if model.caveat:
        workspace.warn(model.caveat)
    if model.remark_on_location:
        workspace.tell(model.remark_on_location)


def samples_for(
    model: Model,
    images: Any,
    groups: ArrayLike | None,
    options: SourceOptions,
    workspace: Workspace,
) -> list[Sample]:
    """Return arrays or files as samples, read as in training unless `options` say otherwise."""
    listing = read_source(images, options, groups=groups, remembered=model.reading)
    return listing.told(workspace)


def only_sample(
    model: Model, image: Any, reading: SourceOptions, workspace: Workspace, command: str
) -> Sample:
    """Return the sample for a `command` that applies a classifier to exactly one image."""
    if not model.classes:
        raise InputError(f"{command} needs a model of classes, and this one predicts a value")

    source = image
    if isinstance(image, Picture) or hasattr(image, "shape"):
        source = [image]
    samples = samples_for(model, source, None, reading, workspace)
    if len(samples) > 1:
        raise InputError(f"{command} takes one image, not {len(samples)}")

    sample = samples[0]
    if model.masked and not sample.masks:
        with naming(sample.name):
            if not sample.picture().masked:
                raise InputError(NO_MASK)
    return sample


def rounded(table: "pd.DataFrame") -> "pd.DataFrame":
    """Return a prediction table with its probabilities rounded, for a file or a terminal.

    Parameters
    ----------
    table : DataFrame
        From `predict` or `predict_map`.

    Returns
    -------
    DataFrame
        A copy in which `confidence` and each `p_CLASS` have four decimals.
    """
    columns = [name for name in table.columns if name == "confidence" or name.startswith("p_")]
    return table.round(dict.fromkeys(columns, _PROBABILITY_DECIMALS))
