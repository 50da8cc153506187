"""The commands `segment` and `explain`."""

from pathlib import Path
from typing import Annotated, Unpack

from typer import Argument, Option

from ..core.keywords import ExplainKeywords, SegmentFilesKeywords
from .console import show, tell
from .options import Force

_CLASSES_HEADING = "Classes (give one)"


def segment(
    images: Annotated[
        list[Path], Argument(metavar="IMAGE...", help="Images, folders or CSV listings.")
    ],
    output: Annotated[
        Path,
        Option(
            "--output", "-o", help="The label image to write (PNG, TIFF or NIfTI), or a folder."
        ),
    ],
    regions: Annotated[
        int | None,
        Option(
            help="Divide each image into this many textures, without training.",
            rich_help_panel=_CLASSES_HEADING,
        ),
    ] = None,
    strokes: Annotated[
        Path | None,
        Option(
            help="Learn from an image of the same size with a few strokes painted for each class.",
            rich_help_panel=_CLASSES_HEADING,
        ),
    ] = None,
    model: Annotated[
        Path | None,
        Option(
            help="Apply a model from `fractcli train --labels`.", rich_help_panel=_CLASSES_HEADING
        ),
    ] = None,
    probabilities: Annotated[
        Path | None,
        Option(help="Also write the class probabilities to this .tif file or folder."),
    ] = None,
    force: Force = False,
    **options: Unpack[SegmentFilesKeywords],
) -> None:
    """Assign a class to each pixel, and measure each class's area.

    Example: fractcli segment slide.png --strokes strokes.png --output labels.png
    """
    from ..segmentation.segment import segment_files
    from ..writing.csv_file import csv_text

    areas = segment_files(
        images,
        output,
        regions,
        strokes=strokes,
        model=model,
        probabilities=probabilities,
        force=force,
        **options,
    )
    show(csv_text(areas, for_terminal=True))


def explain(
    model: Annotated[Path, Argument(metavar="MODEL", help="A model from `fractcli train`.")],
    image: Annotated[
        Path, Argument(metavar="IMAGE", help="The image whose class is to be explained.")
    ],
    output: Annotated[Path, Option("--output", "-o", help="The PNG file to write.")],
    label: Annotated[
        str | None, Option(help="The class to explain. [default: the predicted class]")
    ] = None,
    force: Force = False,
    **options: Unpack[ExplainKeywords],
) -> None:
    """Show which parts of an image support a model's prediction.

    Example: fractcli explain scans.model new/leaf.png --output why.png
    """
    from ..classification import explanation

    explained = explanation.explain(model, image, label, output=output, force=force, **options)
    tell(
        f"wrote {output}: orange is evidence for '{explained.label}' "
        f"(p = {explained.probability:.2f}), blue against"
    )
