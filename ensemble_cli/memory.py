"""Refusing work that the machine's memory cannot hold."""

from ensemble_cli.errors import InputError


def machine_bytes() -> int:
    from psutil import virtual_memory

    return int(virtual_memory().total)


def require_memory(size: float, what: str, mend: str) -> None:
    """`size` is the least that the work needs, so that nothing that could run is refused."""
    if size > (have := machine_bytes()):
        raise InputError(
            f"{what} needs at least {size / 1e9:,.1f} GB of memory, and this machine has "
            f"{have / 1e9:,.1f} GB. {mend}"
        )
