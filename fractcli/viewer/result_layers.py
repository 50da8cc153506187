"""The two layers that show a result: the classes, and a map of doubt or probability.

They are flat, and so cost no more for a stack. One that the user renames is theirs from then on.
"""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from napari.layers import Image, Labels, Layer
from napari.utils import Colormap

from .placement import Placement

Role = Literal["segmentation", "map"]
_ROLES: tuple[Role, ...] = ("segmentation", "map")
_RESULT_KEY = "fractcli result"
_CLEAR_TO_YELLOW = Colormap([[1, 0.9, 0, 0], [1, 0.9, 0, 1]], name="clear to yellow")


@dataclass
class _ResultTag:
    """What a result's layer has in its metadata, so that it outlasts the widget."""

    role: Role | None  # None once it is the user's
    layer_id: object  # a duplicate has the same metadata, but another id
    name: str
    placement: Placement


def is_result(layer: Layer) -> bool:
    """Return whether a layer shows a result, or once did."""
    return _RESULT_KEY in layer.metadata


class ResultLayers:
    """The result in a viewer."""

    def __init__(self, viewer: Any) -> None:
        self._viewer = viewer

    @property
    def labels(self) -> Labels | None:
        return self._layer("segmentation")

    def show_classes(
        self, labels: np.ndarray, placement: Placement, strokes: Labels | None
    ) -> Labels:
        """Return the layer that now shows these classes, in the colours of the strokes."""
        layer = self._put("segmentation", labels, placement, strokes)
        if strokes is not None and layer.colormap != strokes.colormap:
            layer.colormap = strokes.colormap
        layer.editable = False  # a stroke here would be lost with the next result
        return layer

    def show_map(
        self,
        percent: np.ndarray,
        class_title: str | None,
        placement: Placement,
        strokes: Labels | None,
    ) -> None:
        """Show the probability of a class, or without one the doubt."""
        layer = self._put("map", percent, placement, strokes)
        if class_title is None:
            layer.name = "uncertainty (%)"
            layer.colormap = _CLEAR_TO_YELLOW
        else:
            layer.name = f"probability of {class_title} (%)"
            layer.colormap = "magma"
        layer.metadata[_RESULT_KEY].name = layer.name

    def remove(self, roles: tuple[Role, ...] = _ROLES) -> None:
        for layer in filter(None, map(self._layer, roles)):
            self._viewer.layers.remove(layer)

    def clear(self) -> None:
        """Empty the layers, so that no result lies over another page than its own."""
        for layer in filter(None, map(self._layer, _ROLES)):
            if layer.data.any():
                layer.data = np.zeros_like(layer.data)
            layer.editable = False

    def place(self, placement: Placement) -> None:
        """Lay the layers over the last two axes of an image."""
        for layer in filter(None, map(self._layer, _ROLES)):
            tag = layer.metadata[_RESULT_KEY]
            if tag.placement != placement:
                tag.placement = placement
                placement.plane().apply_to(layer)

    def _put(
        self, role: Role, values: np.ndarray, placement: Placement, strokes: Labels | None
    ) -> Layer:
        layers = self._viewer.layers
        layer = self._layer(role)
        if layer is None:
            layer = self._add(role, values, placement)
        elif layer.data is not values:
            layer.data = values

        # From the bottom: the image, the classes, the map and the strokes.
        top = list(filter(None, [*map(self._layer, _ROLES), strokes]))
        images = [each for each in layers if isinstance(each, Image) and not is_result(each)]
        positions = [layers.index(each) for each in (*images[-1:], *top)]
        if positions != sorted(positions):
            for each in top:
                layers.move(layers.index(each), len(layers))
        return layer

    def _add(self, role: Role, values: np.ndarray, placement: Placement) -> Layer:
        keywords = placement.plane().keywords()
        if role == "map":
            layer = Image(values, contrast_limits=(0, 100), opacity=0.8, **keywords)
        else:
            layer = Labels(values, name=role, opacity=0.35, **keywords)
        selected = list(self._viewer.layers.selection)
        self._viewer.add_layer(layer)
        self._viewer.layers.selection = selected  # a new layer would take the brush away
        layer.metadata[_RESULT_KEY] = _ResultTag(role, layer.unique_id, layer.name, placement)
        return layer

    def _layer(self, role: Role) -> Layer | None:
        """Return the layer of a role. One that was renamed is handed over to the user instead."""
        for layer in filter(is_result, self._viewer.layers):
            tag = layer.metadata[_RESULT_KEY]
            if tag.role != role or tag.layer_id != layer.unique_id:
                continue
            if tag.name == layer.name:
                return layer
            tag.role = None
            layer.data = layer.data.copy()  # so that corrections do not reach the session's array
            layer.editable = True
        return None
