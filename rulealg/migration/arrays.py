"""Convert the records of arrays to parts of a manifest of the saved format."""

from copy import deepcopy

import numpy as np

from rulealg.arrays.types import Array
from rulealg.io.saved.archive import Manifest
from rulealg.migration.records import Record
from rulealg.model.items import Label


def convert_labels(labels: Record) -> Array | list[Label]:
    """Return the labels of a column as an array if they are numbers, and otherwise as a list."""
    array: Array = labels.state["array"]
    return deepcopy(array.tolist()) if array.dtype == object else array


def convert_ragged_array(rows: Record) -> Manifest:
    """Return the size of each row, and the codes of all rows concatenated."""
    return {"sizes": np.diff(rows.state["offsets"]), "codes": rows.state["values"]}


def convert_utilities(utilities: Record | None) -> Manifest | None:
    """Return fixed-point utilities as their integer units and their number of decimal places."""
    return None if utilities is None else {"units": utilities.state["units"], "digits": utilities.state["digits"]}
