import io
import os
import re
import shlex
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

from ensemble_cli.process import ONE_THREAD

# Tests call trainers outside a unit, which would limit their threads. The idle threads of two test
# processes would then spin against each other.
os.environ.update(ONE_THREAD)
# The tests fill the cores already, so a command starts workers only where a test asks for them.
os.environ["LOKY_MAX_CPU_COUNT"] = "1"
# torch's optimisers, which are oracles here, would load this compiler. It prints leaks at exit.
sys.modules["triton"] = None

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=25)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """The longest test goes first, so that no core is left waiting for it at the end."""
    items.sort(key=lambda item: item.name != "test_the_tutorial")


@dataclass
class Printed:
    out: str
    err: str

    @property
    def said(self):
        """Both streams, with the lines that were wrapped joined again."""
        return " ".join(f"{self.out} {self.err}".split())

    @property
    def table(self):
        import pandas as pd

        return pd.read_csv(io.StringIO(self.out))

    def figure(self, name):
        return float(re.search(rf"{name} (-?[\d.]+(e[-+]\d+)?)", self.out)[1])


class Program:
    """The command line, from `main` on, in this process: it spares the tests the imports."""

    def __init__(self, capture, patch):
        self.capture, self.patch = capture, patch

    def __call__(self, line, status=0):
        from ensemble_cli.cli.main import main

        self.capture.readouterr()
        self.patch.setattr(sys, "argv", ["ensemble", *shlex.split(line)])
        with pytest.raises(SystemExit) as ended:
            main()
        printed = Printed(*self.capture.readouterr())
        assert ended.value.code == status, printed.err
        return printed

    def fit(self, table, options="", method="linear", status=0):
        """Fit the column `y` of a table, given as a frame or as text, into the file `m`."""
        self.save(table, "train.csv")
        return self(f"fit train.csv --target y --out m --method {method} {options}", status)

    def predict(self, table, options="", status=0):
        self.save(table, "new.csv")
        return self(f"predict m new.csv {options}", status)

    @staticmethod
    def save(table, name):
        text = table if isinstance(table, str) else table.to_csv(index=False)
        Path(name).write_bytes(text.encode())


@pytest.fixture
def program(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Program(capsys, monkeypatch)
