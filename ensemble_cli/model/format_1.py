"""Opening a model of format 1, which knew less about its columns."""

from dataclasses import replace

import numpy as np

from ensemble_cli.model.model import Model
from ensemble_cli.model.preprocessing import Form, apply_forms


def mended(model: Model) -> Model:
    """The same predictions for complete rows, and sensible ones for rows with blanks.

    Format 1 held a value for a blank only if the column had blanks in training. The median is
    lost, so the mean takes its place or, where the scaling does not hold it, the range's middle.
    """
    old, columns = model.preprocessing, []
    form, argument, fill, shift, scale = (
        each.copy() for each in (old.form, old.argument, old.fill, old.shift, old.scale)
    )
    for index, column in enumerate(model.columns):
        own = old.source == index
        flag, value = (np.flatnonzero(own & (old.form == f)) for f in (Form.MISSING, Form.VALUE))
        columns.append(replace(column, gaps=bool(len(flag))))
        if len(flag) and column.kind == "yes/no" and column.low == column.high:
            # Ticks and blanks: "missing" becomes "not ticked", so that a no is a blank too.
            form[flag], argument[flag], fill[flag] = Form.EQUALS, column.low, 0
            shift[flag], scale[flag] = 1 - shift[flag], -scale[flag]
        elif len(value) and not len(flag) and not column.empty:
            mean = old.shift[value[0]]
            known = column.low < mean < column.high and (mean, old.scale[value[0]]) != (0, 1)
            typical = np.full((1, own.sum()), mean if known else (column.low + column.high) / 2)
            fill[own] = apply_forms(typical, form[own], argument[own], old.tables)[0]
    new = replace(old, form=form, argument=argument, fill=fill, shift=shift, scale=scale)

    about, config = model.about, model.about["config"]
    if config["methods"] == [{"method": "bagging", "label": "single"}]:  # how it was fitted
        about = about | {"config": config | {"methods": ["single"], "max_members": None}}
    return replace(model, columns=tuple(columns), preprocessing=new, about=about)
