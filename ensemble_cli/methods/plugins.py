"""Methods from a user's own files and from installed packages, which add themselves to METHODS."""

import ast
import sys
import traceback
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from hashlib import sha256
from importlib.metadata import entry_points
from importlib.util import decode_source, find_spec
from pathlib import Path
from types import ModuleType
from typing import Any

from ensemble_cli.errors import InputError
from ensemble_cli.methods.method import ORIGINS, Method
from ensemble_cli.methods.registry import METHODS

GROUP = "ensemble_cli.plugins"


@dataclass(frozen=True)
class Plugin:
    """A file's source travels with its methods, so that a worker needs no copy of the file."""

    path: str  # as the user gave it
    folder: str
    source: str

    def methods(self) -> dict[str, type[Method]]:
        return _executed(self)

    def rebuilt(self, options: dict[str, Any]) -> Method:
        return self.methods()[options["method"]].model_construct(**options)


def load_plugins(paths: Sequence[str | Path] = ()) -> list[str]:
    """Register the installed methods and those of these files, and name the files' own."""
    _load_installed()
    names = list[str]()
    for path in map(Path, paths):
        if not path.is_file():
            raise InputError(f"--plugin {path}: no such file. Give the path of a Python file.")
        try:
            source = decode_source(path.read_bytes())
            added = Plugin(str(path), str(path.absolute().parent), source).methods()
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            lines = [f", line {each.lineno}" for each in frames if each.filename == str(path)]
            raise InputError(
                f"{path}{''.join(lines[-1:])}: {type(error).__name__}: {error}"
            ) from None
        if not added:
            raise InputError(f'{path} adds no method. End it with: METHODS["my-method"] = MyClass')
        METHODS.update(added)
        names += added
    return list(dict.fromkeys(names))


def files_of(method: type[Method]) -> list[str]:
    """The file that a method came from, if any."""
    return [ORIGINS[method].path] if method in ORIGINS else []


@cache
def _executed(plugin: Plugin) -> dict[str, type[Method]]:
    module = ModuleType(f"ensemble_plugin_{sha256(repr(plugin).encode()).hexdigest()[:12]}")
    module.__file__, before = str(Path(plugin.folder, Path(plugin.path).name)), dict(METHODS)
    sys.modules[module.__name__] = module
    sys.path += [plugin.folder] * (plugin.folder not in sys.path)
    try:
        exec(compile(plugin.source, plugin.path, "exec"), vars(module))
        added = {name: each for name, each in METHODS.items() if each is not before.get(name)}
    finally:
        METHODS.clear()
        METHODS.update(before)
    for name, each in added.items():
        if not (isinstance(each, type) and issubclass(each, Method)):
            raise TypeError(f"METHODS['{name}'] must be a Selector's class, or come from rival()")
        # A class of its own, so that a built-in one under a new name is not taken for the file's.
        added[name] = type(
            each.__name__, (each,), {"__doc__": each.__doc__, "__module__": module.__name__}
        )
        ORIGINS[added[name]] = plugin
    return added


_installed: dict[type[Method], str] = {}


@cache
def _load_installed() -> None:
    """An entry point is a method's class, or a module that registers some."""
    for entry in entry_points(group=GROUP):
        before = dict(METHODS)
        try:
            loaded = entry.load()
        except Exception as error:  # one broken package must not stop all other work
            warnings.warn(f"The plug-in {entry.value} cannot be loaded: {error!r}", stacklevel=1)
            continue
        if isinstance(loaded, type) and issubclass(loaded, Method):
            METHODS[entry.name] = loaded
        new = [each for name, each in METHODS.items() if each is not before.get(name)]
        _installed.update(dict.fromkeys(new, entry.module))


@cache
def code_of(method: type[Method]) -> list[str] | None:
    """All the code behind a method but the package's own. None if that cannot be known."""
    if method in ORIGINS:
        return [ORIGINS[method].source, *_imported(ORIGINS[method].source, set())]
    if method in _installed:
        return list(_imported(f"import {_installed[method]}", set()))
    return [] if method.__module__.startswith("ensemble_cli.methods.") else None


def _imported(source: str, seen: set[str]) -> Iterator[str]:
    """The source of the user's own modules that this imports, and a stamp of each library."""
    names = set()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names |= {alias.name.partition(".")[0] for alias in node.names}
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            names.add(node.module.partition(".")[0])
    for name in sorted(names - seen - sys.stdlib_module_names - {"ensemble_cli"}):
        seen.add(name)
        if not (spec := find_spec(name)):
            continue
        folders = list(map(Path, spec.submodule_search_locations or ()))
        paths = [Path(spec.origin)] if spec.origin else []
        if not {"site-packages", "dist-packages"} & {
            p for path in paths + folders for p in path.parts
        }:
            paths = sorted({*paths, *(path for folder in folders for path in folder.rglob("*.py"))})
            for text in (
                decode_source(path.read_bytes()) for path in paths if path.suffix == ".py"
            ):
                yield text
                yield from _imported(text, seen)
        else:
            yield from (f"{path} {path.stat().st_mtime_ns}" for path in paths or folders)
