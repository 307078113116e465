"""Fingerprints of the code and the libraries that a result depends on."""

import json
from functools import cache
from hashlib import sha256
from importlib.metadata import version
from typing import Any

from ensemble_cli import __version__
from ensemble_cli.resources import PACKAGE

TRAINING_CODE = (
    "seeds.py", "datasets/*.py", "model/**/*.py", "training/*.py", "pool/fold.py",
    "pool/lockstep.py", "running/source.py", "running/unit.py",
)  # fmt: skip
METHOD_CODE = (*TRAINING_CODE, "pool/*.py", "methods/**/*.py", "analysis/outcome.py")
ALL_CODE = (*METHOD_CODE, "analysis/*.py", "config/*.py", "running/*.py", "storage/*.py")


def fingerprint(*parts: Any) -> str:
    return sha256(json.dumps(parts, sort_keys=True, default=repr).encode()).hexdigest()[:32]


@cache
def code_version(patterns: tuple[str, ...]) -> str:
    paths = sorted({path for pattern in patterns for path in PACKAGE.glob(pattern)})
    return fingerprint([path.read_text(encoding="utf-8") for path in paths])


@cache
def versions() -> dict[str, str]:
    libraries = ("numpy", "scipy", "scikit-learn", "torch", "numba")
    return {"ensemble": __version__} | {name: version(name) for name in libraries}
