from itertools import product

from .benchmark import Benchmark

LEAVES_1200TEX = Benchmark(
    folder="1200tex",
    title="1200Tex",
    credit="Casanova, Sá Junior and Bruno, 2009",
    pattern=r"c(\d\d)_(\d{3})_[a-z]_w(\d\d)\.png",
    contents={
        (str(species), str(leaf), str(window)): (f"c{species:02}", f"c{species:02}_{leaf:03}")
        for species, leaf, window in product(range(1, 21), range(1, 21), range(1, 4))
    },
    archives={"http://scg-turing.ifsc.usp.br/data/bases/LeavesTex1200.zip": None},
)
