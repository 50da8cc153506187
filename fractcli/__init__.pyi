from .measures.binary import box_counting as box_counting
from .measures.binary import lacunarity as lacunarity
from .measures.binary import minkowski as minkowski
from .measures.binary import multifractal as multifractal
from .patterns.lbp import lbp_codes as lbp_codes
