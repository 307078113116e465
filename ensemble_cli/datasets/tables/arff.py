"""A table from Weka's ARFF format."""

import io
from collections.abc import Iterator
from html import unescape

import numpy as np
import pyarrow as pa

from ensemble_cli.datasets.tables.table import Spelling, Table, tidy
from ensemble_cli.errors import InputError


def arff_tables(text: str, source: str, spelling: Spelling) -> Iterator[Table]:
    from scipy.io import arff

    # SciPy holds labels as ASCII.
    plain = text.encode("ascii", "xmlcharrefreplace").decode()
    try:
        rows, about = arff.loadarff(io.StringIO(plain))
    except (
        NotImplementedError,
        arff.ArffError,
        ValueError,
        IndexError,
        TypeError,
        StopIteration,
    ) as error:
        raise InputError(
            f"{source} cannot be read as ARFF ({error}). Attributes may be numeric, nominal or "
            "dates, in dense rows. Save any other table as CSV."
        ) from None
    cells, nominal = [], set()
    for index, (name, kind) in enumerate(zip(about.names(), about.types(), strict=True)):
        if kind == "relational":
            raise InputError(f"{source}: '{name}' holds nested tables. Save the data as CSV.")
        values = rows[name].astype("datetime64[s]") if kind == "date" else rows[name]
        if kind == "nominal":
            labels, codes = np.unique(values, return_inverse=True)
            spelt = [unescape(label.decode()) for label in labels]
            values = pa.array(spelt, pa.large_string()).take(codes)
            nominal.add(index)
        cells.append(pa.array(values, from_pandas=True) if kind != "nominal" else values)
    names = tuple(tidy(unescape(name)) for name in about.names())
    lines = np.arange(len(rows)) + 1
    yield Table(source, names, tuple(cells), lines, spelling, nominal=frozenset(nominal))
