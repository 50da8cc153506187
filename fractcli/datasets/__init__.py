"""The benchmark sets, by the names that configs use, and the readers of a user's own sets."""

from .benchmark import Benchmark
from .brodatz import BRODATZ, BRODATZ_DISJOINT
from .demo import DEMO
from .kth_tips2b import KTH_TIPS2B
from .leaves_1200tex import LEAVES_1200TEX
from .uiuc import UIUC
from .umd import UMD

BENCHMARKS: dict[str, Benchmark] = {
    "kth_tips2b": KTH_TIPS2B,
    "uiuc": UIUC,
    "umd": UMD,
    "1200tex": LEAVES_1200TEX,
    "brodatz": BRODATZ,
    "brodatz_disjoint": BRODATZ_DISJOINT,
    "demo": DEMO,
}
