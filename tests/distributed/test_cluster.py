"""The codec of shuffle blocks, and the connection to a scheduler."""

import os
import socket
import sys

import dask
import pytest

import rulealg as ra
from rulealg.distributed.cluster import pack_blocks, unpack_blocks
from tests.helpers.clusters import make_sales_table, scatter_to_files


def test_packing_keeps_no_reference_to_a_block():
    block = os.urandom(100)
    reference_count = sys.getrefcount(block)
    assert [bytes(buffer) for buffer in unpack_blocks(pack_blocks([(0, block), (1, b"")]))] == [block, b""]
    assert sys.getrefcount(block) == reference_count


@pytest.mark.slow
def test_a_scheduler_that_does_not_answer(tmp_path):
    with socket.socket() as silent_socket, dask.config.set({"distributed.comm.timeouts.connect": "1s"}):
        silent_socket.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent_socket.getsockname()[1]}"
        scanned = ra.scan_table(scatter_to_files(make_sales_table(), tmp_path), "t", "item", client=address)
        with pytest.raises(ra.ClusterError, match="Cannot reach"):
            len(scanned)
