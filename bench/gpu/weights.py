"""Models travel without their large weights, which are drawn again where they arrive."""

import json
import shutil
from pathlib import Path
from typing import NamedTuple

import numpy as np

DATA, RECIPE = "weights.bin", "weights.json"


class Recipe(NamedTuple):
    """Of one float32 weight. They lie end to end in DATA."""

    elements: int
    mean: float
    deviation: float


def restore(packed: Path, target: Path) -> Path:
    """Makes a whole model in `target`, and returns that folder."""
    shutil.copytree(packed, target)
    random = np.random.default_rng(0)
    with (target / DATA).open("wb") as data:
        for elements, mean, deviation in json.loads((packed / RECIPE).read_text()):
            (mean + deviation * random.standard_normal(elements, np.float32)).tofile(data)
    return target
