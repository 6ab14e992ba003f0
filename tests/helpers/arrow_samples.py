"""An array of each Arrow type that holds labels, with the labels that it stands for."""

from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from uuid import UUID
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pyarrow as pa

TOKYO = ZoneInfo("Asia/Tokyo")
REPEATED_HOUR = [datetime(2024, 10, 27, hour, 30, tzinfo=UTC) for hour in (0, 1)]  # both are 02:30 in Paris
NANOSECONDS = [10**18, 10**18 + 1]


def create_sample(labels, data_type):
    """Return an array of two labels, a null and the first label again, and the two labels."""
    return pa.array([*labels, None, labels[0]], data_type), labels


def cast_sample(sample, data_type):
    """Return `sample` with its array cast to `data_type`."""
    return convert_sample(sample, lambda array: array.cast(data_type))


def create_nanosecond_sample(data_type, labels, values=NANOSECONDS):
    """Return the sample of `labels` whose array holds the integers `values` as `data_type`."""
    integers, _ = create_sample(values, pa.int64())
    return integers.cast(data_type), labels


def convert_sample(sample, convert):
    """Return `sample` with `convert` applied to its array."""
    array, labels = sample
    return convert(array), labels


TEXT_LABELS = ["007", "7"]
TEXT_SAMPLE = create_sample(TEXT_LABELS, pa.string())
SAMPLES = {
    str(array.type): (array, labels)
    for array, labels in [
        create_sample([False, True], pa.bool_()),
        *(create_sample([-1, 2 ** (bits - 1) - 1], f"int{bits}") for bits in (8, 16, 32, 64)),
        *(create_sample([2**bits - 2, 2**bits - 1], f"uint{bits}") for bits in (8, 16, 32, 64)),
        *(cast_sample(create_sample([0.1, 2], "float64"), f"float{bits}") for bits in (16, 32, 64)),
        *(create_sample([Decimal("0.10"), Decimal("1.25")], factory(7, 2)) for factory in (pa.decimal32, pa.decimal64)),
        create_sample([Decimal("1.000000000000000001"), Decimal("1.000000000000000002")], pa.decimal128(38, 18)),
        create_sample([Decimal(10**60), Decimal(10**60 + 1)], pa.decimal256(70, 0)),
        *(create_sample(TEXT_LABELS, data_type) for data_type in (pa.string(), pa.large_string(), pa.string_view())),
        *(
            create_sample([b"\0", b"\xff"], data_type)
            for data_type in (pa.binary(), pa.large_binary(), pa.binary_view(), pa.binary(1))
        ),
        *(create_sample([date(1, 1, 1), date(9999, 12, 31)], data_type) for data_type in (pa.date32(), pa.date64())),
        *(
            create_sample([time(1), time(2)], data_type)
            for data_type in (pa.time32("s"), pa.time32("ms"), pa.time64("us"))
        ),
        *(create_sample([timedelta(-1), timedelta(2)], pa.duration(unit)) for unit in ("s", "ms", "us")),
        *(
            create_sample([datetime(1960, 1, 1), datetime(9999, 1, 1)], pa.timestamp(unit))
            for unit in ("s", "ms", "us")
        ),
        create_sample([datetime(2024, 1, day, tzinfo=TOKYO) for day in (1, 2)], pa.timestamp("ms", "Asia/Tokyo")),
        *(create_sample(REPEATED_HOUR, pa.timestamp(unit, "Europe/Paris")) for unit in ("us", "ns")),
        create_nanosecond_sample(pa.timestamp("ns"), list(map(pd.Timestamp, NANOSECONDS))),
        create_nanosecond_sample(
            pa.timestamp("ns", "Asia/Tokyo"), [pd.Timestamp(value, tz=TOKYO) for value in NANOSECONDS]
        ),
        create_nanosecond_sample(pa.duration("ns"), list(map(pd.Timedelta, NANOSECONDS))),
        create_nanosecond_sample(pa.time64("ns"), ["00:00:00.000000001", "00:00:00.000000002"], [1, 2]),
        (create_sample([UUID(int=1).bytes, UUID(int=2).bytes], pa.uuid())[0], [UUID(int=1), UUID(int=2)]),
        (pa.ExtensionArray.from_storage(pa.bool8(), pa.array([0, 1, None, 0], pa.int8())), [False, True]),
        convert_sample(TEXT_SAMPLE, pa.json_().wrap_array),
        convert_sample(TEXT_SAMPLE, pa.Array.dictionary_encode),
        (pa.RunEndEncodedArray.from_arrays(np.arange(2, 6, dtype=np.int32), TEXT_SAMPLE[0]).slice(1), TEXT_LABELS),
    ]
}


def can_store_in_parquet(array):
    """Return whether Parquet supports the type of `array`."""
    return not pa.types.is_run_end_encoded(array.type)


def get_row_labels(db, name):
    """Return the label of each row of a column."""
    return db.backend.view.source.get_column(name).decode_rows(db.backend.view.rows).tolist()


def describe_column(db, name):
    """Return how the label of each row prints, which shows its type and its zone."""
    return list(map(repr, get_row_labels(db, name)))
