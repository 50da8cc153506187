"""What every descriptor shares: the scikit-learn interface, and the checks round one image."""

from collections.abc import Iterable, Sequence
from typing import Any, ClassVar, Self

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin

from ..errors import InputError, naming
from ..images.picture import Picture, as_picture
from ..jit import kernel
from ..settings import configured, settings_of


class Descriptor(TransformerMixin, BaseEstimator):
    """A transformer from images to features. It learns nothing: each row depends on one image alone.

    A subclass keeps its settings as annotated constructor parameters, and defines `names` and `describe`.
    """

    # Part of the cache key and of model files. Raise it whenever the features change.
    version: ClassVar[int] = 1
    honours_regions: ClassVar[bool] = False

    def names(self) -> list[str]:
        raise NotImplementedError

    def describe(self, picture: Picture) -> np.ndarray:
        raise NotImplementedError

    def check(self) -> None:
        """Raise InputError for settings that have the right type and a wrong value."""

    def identity(self) -> dict[str, Any]:
        """All that the features depend on, besides the image."""
        return {"class": type(self).__name__, "version": self.version, **settings_of(self)}

    @classmethod
    def describe_together(cls, descriptors: Sequence[Self], picture: Picture) -> list[np.ndarray]:
        """Describe one picture under several settings. A subclass may share work between them."""
        return [descriptor.describe(picture) for descriptor in descriptors]

    def fit(self, X: Iterable[ArrayLike], y: ArrayLike | None = None) -> Self:
        self._checked()
        return self

    def transform(self, X: Iterable[ArrayLike]) -> np.ndarray:
        """One row for each grey, RGB or masked array. `joblib.parallel_config(n_jobs=...)` adds threads."""
        if isinstance(X, np.ndarray) and X.ndim == 2:
            raise InputError("expected a sequence of images; put a single image in a list")
        checked = self._checked()
        if effective_n_jobs(None) == 1:  # joblib's bookkeeping would cost as much as a small image
            rows = [_row(checked, *each) for each in enumerate(X)]
        else:
            rows = Parallel(prefer="threads")(delayed(_row)(checked, *each) for each in enumerate(X))
        return np.array(rows) if rows else np.empty((0, len(checked.names())))

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> np.ndarray:
        return np.array(self._checked().names(), dtype=object)

    def _checked(self) -> Self:
        return configured(self, settings_of(self))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        tags.input_tags.two_d_array, tags.input_tags.three_d_array = False, True
        return tags


def describe_all(descriptors: Sequence[Descriptor], image: ArrayLike | Picture) -> list[np.ndarray]:
    """The features of one image under each descriptor."""
    picture = as_picture(image)
    rows: dict[int, np.ndarray] = {}
    for kind in dict.fromkeys(type(descriptor) for descriptor in descriptors):
        alike = [descriptor for descriptor in descriptors if type(descriptor) is kind]
        rows.update(zip(map(id, alike), _describe_alike(alike, picture), strict=True))
    return [rows[id(descriptor)] for descriptor in descriptors]


def _describe_alike(alike: Sequence[Descriptor], picture: Picture) -> list[np.ndarray]:
    kind = type(alike[0])
    if picture.region is not None and not kind.honours_regions:
        raise InputError(
            f"{kind.__name__} cannot honour a mask or transparent pixels; use plus, bc, bm, l or mf"
        )
    rows = kind.describe_together(alike, picture)
    if not all(map(_finite, rows)):
        raise InputError("the pixel values are too extreme to give finite features")
    return rows


@kernel
def _finite(row: np.ndarray) -> bool:
    return bool(np.isfinite(row).all())


def _row(descriptor: Descriptor, index: int, image: ArrayLike) -> np.ndarray:
    with naming(f"image {index}"):
        return _describe_alike([descriptor], as_picture(image))[0]
