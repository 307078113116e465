"""YAML as people expect it: `1e-3` is a number, `no` is a word, and a key may stand only once."""

import re
from typing import Any

import yaml

from ensemble_cli.errors import InputError

MAX_BYTES, MAX_DEPTH, MAX_ALIASES = 1 << 20, 20, 20
_TAG = "tag:yaml.org,2002:"
_SCALARS = {  # those of YAML 1.2
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?(0|[1-9][0-9_]*)",
    "float": r"[-+]?([0-9]*\.[0-9]+|[0-9]+\.|[0-9]+(?=[eE]))([eE][-+]?[0-9]+)?",
    "merge": r"<<",
}


class _Loader(yaml.SafeLoader):
    yaml_implicit_resolvers: Any = {}  # noqa: RUF012
    depth = aliases = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        self.depth += 1
        self.aliases += self.check_event(yaml.AliasEvent)
        if self.depth > MAX_DEPTH or self.aliases > MAX_ALIASES:
            problem = f"a config may nest {MAX_DEPTH} levels and hold {MAX_ALIASES} aliases"
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=self.get_mark())
        node = super().compose_node(parent, index)
        self.depth -= 1
        return node

    def compose_mapping_node(self, anchor: Any) -> Any:
        node = super().compose_mapping_node(anchor)
        seen: dict[str, int] = {}
        for key, _ in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise yaml.MarkedYAMLError(
                    problem="a key must be a word", problem_mark=key.start_mark
                )
            if key.value in seen:
                problem = f"'{key.value}' already stands on line {seen[key.value]}. Keep one"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            seen[key.value] = key.start_mark.line + 1
        return node


class _Dumper(yaml.SafeDumper):
    """Quotes a string that either this reader or a YAML 1.1 reader would take for a number."""


for _tag, _pattern in _SCALARS.items():
    for _class in (_Loader, _Dumper):
        _class.add_implicit_resolver(_TAG + _tag, re.compile(f"(?:{_pattern})$"), None)


def parse(text: str | bytes, origin: str) -> Any:
    if len(text) > MAX_BYTES:
        raise InputError(f"{origin}: a config may be at most {MAX_BYTES:,} bytes.")
    try:
        return yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{origin}{line}: {error.problem}.") from None
    except yaml.YAMLError:
        raise InputError(f"{origin}: this is not YAML text. Save it as UTF-8.") from None
    except ValueError as error:
        raise InputError(f"{origin}: {error}.") from None


def dump(value: Any) -> str:
    return yaml.dump(
        value,
        Dumper=_Dumper,
        sort_keys=False,
        allow_unicode=True,
        default_flow_style=None,
        width=96,
    )
