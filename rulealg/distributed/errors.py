"""The errors of a scanned database. Importing them does not need Dask."""

from rulealg.errors import InvalidValue, RulealgError
from rulealg.messages import Call


class ClusterError(RulealgError):
    """A Dask cluster cannot be reached, has no worker, is closed during an operation, or loses workers repeatedly.

    Parameters
    ----------
    message, parameter, hint : str
        See `RulealgError`.
    """


class RequiresCollectError(InvalidValue):
    """An `operation`, such as "subgroups()", needs the rows in memory, but they are on a cluster."""

    def __init__(self, operation: str) -> None:
        message = f"{operation} is not supported on a ScannedDatabase."
        super().__init__(message, hint=t"Call {Call('.collect', '')} first.")
