"""The `deep_large` descriptor: pooled tokens of a frozen DINOv2 (docs/reference/deep.md)."""

from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from .base import Block
from .deep import DEPTHS, NetworkDescriptor

# A map's "spread" is its log deviation. Nearer the input than this depth, it says much less than
# the mean.
_FIRST_DEPTH_WITH_SPREAD = 3
_MEANING = "a large pretrained network's features"


class DeepLarge(NetworkDescriptor):
    """The means of a large network's feature maps at five depths, and log deviations at three.

    Each is a feature group of its own, so inner folds choose among the depths and between the two
    ways to pool. The deviations are those of the last three depths. It needs the `deep` extra.

    Parameters
    ----------
    backbone : str
        The name of a model in timm.
    weights : path, optional
        A .safetensors or .pth file with that model's weights, in place of the download.
    size : int
        Each image is resized to a square of this side. The default backbone works in patches of 14
        pixels, so it is best a multiple of 14.
    float32 : bool
        Compute in full float32, even where bfloat16 or TF32 is faster.
    all_tokens : bool
        Pool the class and register tokens with the patches, as the models of version 0.3.0 do.

    References
    ----------
    .. [1] Oquab and others, "DINOv2: learning robust visual features without supervision", 2023.
       The default backbone is its ViT-B/14.

    Examples
    --------
    >>> DeepLarge().transform([np.eye(64)]).shape  # doctest: +SKIP
    (1, 6144)
    """

    former_settings: ClassVar[dict[str, Any]] = {"all_tokens": True}

    def __init__(
        self,
        backbone: str = "vit_base_patch14_dinov2.lvd142m",
        weights: Path | None = None,
        size: int = 224,
        float32: bool = False,
        all_tokens: bool = False,
    ) -> None:
        self.backbone = backbone
        self.weights = weights
        self.size = size
        self.float32 = float32
        self.all_tokens = all_tokens

    def names(self) -> list[str]:
        names = []
        for group in self.aspects():
            names += [f"{group.name}{channel}" for channel in range(len(group.columns))]
        return names

    def blocks(self) -> list[Block]:
        return [group._replace(meaning=_MEANING) for group in self.aspects()]

    def aspects(self) -> list[Block]:
        widths, _ = self._network().widths(self.size, DEPTHS)
        groups = []
        start = 0
        for depth, width in enumerate(widths, 1):
            source = f"a large network's features at depth {depth} of {len(widths)}"
            for statistic in _statistics_at(depth):
                name = f"deep_large_depth{depth}_{statistic}"
                meaning = f"the {statistic} of {source}"
                groups.append(Block(name, meaning, range(start, start + width)))
                start += width
        return groups

    def _batch_features(self, images: np.ndarray) -> np.ndarray:
        by_depth, _ = self._network().pooled(images, DEPTHS, all_tokens=self.all_tokens)
        parts = []
        for depth, pooled in enumerate(by_depth, 1):
            means, log_deviations = np.hsplit(pooled, 2)
            parts.append(means)
            if "spread" in _statistics_at(depth):
                parts.append(log_deviations)
        return np.hstack(parts)


def _statistics_at(depth: int) -> tuple[str, ...]:
    if depth >= _FIRST_DEPTH_WITH_SPREAD:
        return ("mean", "spread")
    return ("mean",)
