"""What `ensemble list` shows."""

from collections.abc import Mapping

from ensemble_cli.datasets.fetched import FETCHED
from ensemble_cli.datasets.generated import GENERATED
from ensemble_cli.datasets.protocols import PROTOCOLS
from ensemble_cli.datasets.shipped import SHIPPED
from ensemble_cli.methods.registry import METHODS
from ensemble_cli.report.formats import Listing
from ensemble_cli.resources import shipped_configs
from ensemble_cli.settings import Settings
from ensemble_cli.training.settings import TRAINERS


def catalogue() -> list[Listing]:
    data = [(name, entry.description) for name, entry in GENERATED.items()]
    data += [(name, entry.description) for name, entry in SHIPPED.items()]
    data += [(name, f"Fetched, {entry.description}") for name, entry in FETCHED.items()]
    configs = [
        (name, path.read_text(encoding="utf-8").partition("\n")[0].removeprefix("# "))
        for name, path in shipped_configs().items()
    ]
    return [
        _described("Methods", "method", METHODS),
        _described("Trainers", "trainer", TRAINERS),
        _described("Protocols", "kind", PROTOCOLS),
        Listing("Data sets", ("source", "what it is"), data),
        Listing("Shipped configs", ("config", "what it runs"), configs),
    ]


def _described(title: str, key: str, classes: Mapping[str, type[Settings]]) -> Listing:
    rows = [(name, (each.__doc__ or "").partition("\n")[0]) for name, each in classes.items()]
    return Listing(title, (key, "what it does"), rows)
