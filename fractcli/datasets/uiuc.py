from .benchmark import Benchmark

_MATERIALS = (
    "bark1 bark2 bark3 wood1 wood2 wood3 water granite marble floor1 floor2 pebbles wall brick1 brick2 "
    "glass1 glass2 carpet1 carpet2 upholstery wallpaper fur knit corduroy plaid"
)
_SITE = (
    "https://web.archive.org/web/20070829035029/http://www-cvr.ai.uiuc.edu/ponce_grp/data/texture_database"
)

UIUC = Benchmark(
    folder="uiuc",
    title="UIUC",
    credit="Lazebnik, Schmid and Ponce, 2005",
    pattern=r"T(\d\d)_(\d\d)\.jpg",
    contents={
        (str(number), str(image)): (f"T{number:02}_{material}", "")
        for number, material in enumerate(_MATERIALS.split(), 1)
        for image in range(1, 41)
    },
    archives={
        f"{_SITE}/T01-T05.zip": "e622e4708e336d51b3bbd45503618af1",
        f"{_SITE}/T06-T10.zip": "50ab35564058d3f1d05e6f5d767db5df",
        f"{_SITE}/T11-T15.zip": "d1c7584aeb0ab1e41c7157c60e84c3ad",
        f"{_SITE}/T16-T20.zip": "d527ba7d820e1eeaef49f9c07b82aa34",
        f"{_SITE}/T21-T25.zip": "74a29af10123f2be70ea481e5af3ec36",
    },
)
