"""What the dock's lists offer, and what its status says, for a project."""

from importlib.util import find_spec
from typing import Any

from napari.layers import Labels

from .channels import can_join, possible_axes
from .controls import Controls
from .layers import ProjectLayers
from .project import DOUBT, NO_BACKGROUND, LoadedModel, Project, ProjectImage, ProjectLayer
from .session import Scene

Choices = list[tuple[str, Any]]
# Under Channels, beside the number of an axis and None.
OWN_LAYERS = "own layers"
OTHER_LAYERS = "other layers"
_HAS_NETWORKS = find_spec("timm") is not None


def offer_images(controls: Controls, layers: ProjectLayers, result: Labels | None) -> None:
    """Fill the lists of images, of channels and of strokes. The `result` is no layer of strokes."""
    project = layers.project
    image = project.current
    controls.images.offer([(_image_title(each), each) for each in project.images], image)

    is_at_hand = image is not None and not image.is_missing
    controls.channels.setEnabled(is_at_hand)
    controls.strokes.setEnabled(is_at_hand)
    if image is None:
        controls.channels.offer([], None)
        controls.strokes.offer([], None)
        return

    chosen: int | str | None = image.channel_axis
    if len(image.layers) > 1:
        chosen = OWN_LAYERS
    controls.channels.offer(_channel_choices(image, project), chosen)

    taken = {each.strokes_id for each in project.images if each is not image}
    if result is not None:
        taken.add(result.unique_id)
    strokes = []
    for layer in reversed(layers.viewer.layers):
        if isinstance(layer, Labels) and layer.unique_id not in taken:
            strokes.append((layer.name, layer.unique_id))
    controls.strokes.offer(strokes, image.strokes_id)


def offer_settings(controls: Controls, project: Project, scene: Scene) -> None:
    """Fill the lists of models, and those of the classes of the model in use."""
    models: Choices = [("Learned from the strokes", False)]
    if project.loaded:
        models.append((project.loaded.name, True))
    controls.models.offer(models, project.uses_loaded)
    controls.pretrained.setChecked(project.pretrained)
    controls.pretrained.setEnabled((_HAS_NETWORKS or project.pretrained) and not scene.loaded)

    labels = sorted(scene.fit.labels)
    background = scene.fit.background
    if scene.loaded:
        labels = scene.loaded.indices
        background = scene.loaded.label_map.background_index or NO_BACKGROUND
    classes = [(f"Class {project.class_title(label)}", label) for label in labels]
    controls.background.offer([("Automatic", None), ("None", NO_BACKGROUND), *classes], background)
    controls.background.setEnabled(not scene.loaded)

    maps: Choices = [("Classes", None), ("Uncertainty", DOUBT)]
    maps += [(f"Probability of {project.class_title(label)}", label) for label in labels]
    shown_map = project.shown_map
    if shown_map not in (DOUBT, *labels):
        shown_map = None
    controls.maps.offer(maps, shown_map)

    measured = controls.classes.value
    if measured not in labels:
        measured = max(labels, default=None)
    controls.classes.offer(classes, measured)


def joinable_layers(image: ProjectImage, project: Project) -> list[ProjectLayer]:
    """Return the open layers of other images that could be channels of this one."""
    if image.channel_axis is not None:
        return []
    layers = []
    for other in project.images:
        if other is not image and other.is_open and other.channel_axis is None:
            layers += [each for each in other.layers if can_join(image.pixels[0], each.pixels)]
    return layers


def status_text(project: Project, scene: Scene, has_result: bool) -> str:
    """Return where the result comes from, or what it takes to get one."""
    image = project.current
    if image is None:
        sentences = ["Open an image."]
        if project.has_strokes:
            sentences.append("The strokes on closed images still count.")
    elif image.is_missing:
        sentences = ["Press File, and say where this image is."]
    elif scene.page is None:
        sentences = ["The result is shown on one page at a time, in 2D along the last two axes."]
    elif project.loaded and project.uses_loaded:
        sentences = [_using(project.loaded, has_result)]
    elif not has_result:
        sentences = ["Paint one class with label 1, and the next with label 2."]
    else:
        sentences = [_learned_from(project)]

    n_missing = sum(each.is_missing and bool(each.painted) for each in project.images)
    if n_missing:
        sentences.append(f"The strokes on {_images(n_missing)} wait for a missing file.")
    return " ".join(sentences)


def _using(loaded: LoadedModel, has_result: bool) -> str:
    if has_result:
        return f"Using {loaded.name}. To learn from strokes, choose so under Model."
    page = loaded.model.reading.page
    return f"{loaded.name} was trained with --page, and labels only page {page}, counted from 1."


def _learned_from(project: Project) -> str:
    used = [image for image in project.images if image.painted and not image.is_missing]
    n_closed = sum(not image.is_open for image in used)
    if n_closed:
        return f"Learned from strokes on {_images(len(used))} ({n_closed} closed)."
    return f"Learned from strokes on {_images(len(used))}."


def _images(count: int) -> str:
    return "1 image" if count == 1 else f"{count} images"


def _image_title(image: ProjectImage) -> str:
    if image.is_missing:
        return f"{image.name} (missing)"
    if not image.is_open:
        return f"{image.name} (closed)"
    return image.name


def _channel_choices(image: ProjectImage, project: Project) -> Choices:
    choices: Choices = []
    if len(image.layers) > 1:
        choices.append(("None: separate images", None))
        choices.append((f"{len(image.layers)} layers", OWN_LAYERS))
    else:
        [pixels] = image.pixels
        choices.append(("None: RGB" if pixels.is_rgb else "None: grey", None))
        choices += [
            (f"{pixels.shape[axis]} on axis {axis}", axis) for axis in possible_axes(pixels)
        ]
    if len(image.layers) > 1 or joinable_layers(image, project):
        choices.append(("Choose layers…", OTHER_LAYERS))
    return choices
