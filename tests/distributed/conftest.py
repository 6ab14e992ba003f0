"""One cluster and one pair of databases, which the tests of this directory share."""

import pytest

from rulealg import col
from rulealg.distributed import itemsets
from tests.helpers.clusters import make_database_pair, make_sales_table, start_test_cluster


@pytest.fixture(scope="package")
def client():
    with start_test_cluster() as client:
        yield client


@pytest.fixture(scope="module")
def databases(client, tmp_path_factory):
    """The sales table on the cluster and in memory."""
    directory = tmp_path_factory.mktemp("sales")
    return make_database_pair(
        make_sales_table(), directory, client, "t", "item", utility=col("price") * col("quantity")
    )


@pytest.fixture(params=[1 << 28, 1000], ids=["large_groups", "split_groups"])
def group_size(request, monkeypatch):
    """Run a test with every child fitting a group, and again with some children split on the client."""
    monkeypatch.setattr(itemsets, "MAX_GROUP_CELLS", request.param)
    monkeypatch.setattr(itemsets, "MAX_GROUPS_SENT_PER_PARTITION", 40)  # fewer shuffles
