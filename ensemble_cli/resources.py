"""Where the shipped configs and data are: inside an installed wheel, or in the checkout."""

from pathlib import Path

PACKAGE = Path(__file__).parent
_ROOT = PACKAGE / "shipped" if (PACKAGE / "shipped").is_dir() else PACKAGE.parent
CONFIGS = _ROOT / "configs"
DATA = _ROOT / "data"


def shipped_configs() -> dict[str, Path]:
    """By the name that `ensemble run` knows them under."""
    paths = sorted(CONFIGS.glob("*.yaml")) + sorted(CONFIGS.glob("*/*.yaml"))
    return {("uci-" if path.parent.name == "uci" else "") + path.stem: path for path in paths}
