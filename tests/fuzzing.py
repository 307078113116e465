"""What the fuzzers feed bytes to. Each returns or raises InputError, and anything else is a fault.

For the long, coverage-guided form: `make fuzz`.
"""

import io
import sys
import tempfile
import warnings
import zipfile
from contextlib import suppress
from pathlib import Path

FIXTURES = Path(__file__).parent / "fixtures"
TABLES = [
    b"when,town,garden,area,y\n" + b"2024-01-31,York,yes,1200.5,1\n31/01/2024,Ely,no,,2\n" * 3,
    b"Title\nt;power;share;y\n"
    + b"10:30;74 bhp;5,5%;a\n1:05 pm;80 bhp;(7)%;b\n" * 3
    + b"Total;;;\n",
    b'"x" "y"\n' + b"".join(b'"%d" %d $1,200.5%d\n' % (n, n % 3, n) for n in range(9)),
    b"@relation r\n@attribute x real\n@attribute y {a,b}\n@data\n" + b"1,a\n?,b\n2,b\n" * 2,
]


def unpacked(package):
    """A zip's entries in a row, so that a change in one is not stopped by its checksum."""
    with zipfile.ZipFile(package) as archive:
        return b"PK" + b"\0||".join(
            n.encode() + b"\0|=" + archive.read(n) for n in archive.namelist()
        )


def packed(data):
    if not data.startswith(b"PK"):
        return data
    entries = dict(entry.partition(b"\0|=")[::2] for entry in data[2:].split(b"\0||"))
    with zipfile.ZipFile(package := io.BytesIO(), "w") as archive:
        for name, content in entries.items():
            archive.writestr(name.decode("latin-1").strip("\0")[:100] or "x", content)
    return package.getvalue()


def table_seeds():
    import pandas as pd

    frame = pd.read_csv(io.BytesIO(TABLES[0]))
    frame.to_excel(book := io.BytesIO(), index=False, engine="xlsxwriter")
    return [*TABLES, frame.to_parquet(), unpacked(book)]


def model_seeds():
    return [
        unpacked(FIXTURES / name) for name in ("format-1/boosting.model", "format-2/small.model")
    ]


def read_table(data, path):
    from ensemble_cli.datasets.tables import Spelling, inputs_of, new_tables, read_datasets
    from ensemble_cli.errors import InputError

    path.write_bytes(packed(data))
    with suppress(InputError):
        (dataset,) = read_datasets(path, ["y"])
        for table in new_tables(path, dataset.columns, Spelling()):
            inputs_of(table, dataset.columns)
        return True
    return False


def read_model(data, path):
    import numpy as np

    from ensemble_cli.errors import InputError
    from ensemble_cli.model.model_file import load_model
    from ensemble_cli.report.model_text import listings, model_json, summary

    path.write_bytes(packed(data))
    with suppress(InputError):
        model = load_model(path)
        forecasts = model.forecast(np.zeros((2, len(model.columns))))
        for predictor, forecast in zip(model.predictors, forecasts, strict=True):
            forecast.coverage(np.zeros(2), 0.5)
            summary(predictor), listings(model, predictor), model_json(model, predictor)
        return True
    return False


READERS = {"tables": (table_seeds, read_table), "models": (model_seeds, read_model)}

if __name__ == "__main__":
    import atheris

    name, *options = sys.argv[1:]
    seeds, read = READERS[name]
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        path, corpus = Path(folder, "input"), Path("build", "fuzz", name)
        corpus.mkdir(parents=True, exist_ok=True)
        with atheris.instrument_imports(include=["ensemble_cli"]):
            for number, seed in enumerate(seeds()):
                assert read(seed, path)
                (corpus / str(number)).write_bytes(seed)
        atheris.Setup([name, str(corpus), *options], lambda data: read(data, path))
        atheris.Fuzz()
