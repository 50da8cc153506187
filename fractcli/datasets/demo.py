from importlib.resources import files
from itertools import product
from pathlib import Path

from .benchmark import Benchmark

DEMO = Benchmark(
    folder="demo",
    title="Demo",
    credit="photographs that ship with scikit-image",
    pattern=r"(\w+)\.(?:png|jpg)",
    contents={
        (name,): (name, "") for name in ("brick", "grass", "gravel", "hubble_deep_field", "ihc", "moon")
    },
    archives={},
    windows=lambda photograph: [(top, left, 128) for top, left in product(range(0, 512, 128), repeat=2)],
    home=lambda: Path(str(files("skimage") / "data")),
)
