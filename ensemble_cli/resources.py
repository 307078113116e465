"""Where the shipped configs and data are: inside an installed wheel, or in the checkout."""

from pathlib import Path

PACKAGE = Path(__file__).parent
_ROOT = PACKAGE / "shipped" if (PACKAGE / "shipped").is_dir() else PACKAGE.parent
CONFIGS = _ROOT / "configs"
DATA = _ROOT / "data"
