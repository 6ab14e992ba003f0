"""Position the nodes of a small graph so that their labels do not overlap. All lengths are in inches."""

import numpy as np

from rulealg.arrays.types import Indices
from rulealg.plot import canvas
from rulealg_kernels.arrays import F64

_EDGE_LENGTH_SCALE = 0.36
_NODE_MARGIN = 0.12
_MARGIN_PER_EDGE = 0.02
_MAX_MARGIN_EDGES = 20
_COMPONENT_MARGIN = 0.36
_ROW_WIDTH_RATIO = 1.3  # to the side of a square with the area of all the components
_EXPANSION_PER_STEP = 1.004
_SEPARATION_PER_STEP = 0.3  # the fraction of an overlap by which each of two boxes moves
_SEED = 0


def compute_layout(box_sizes: F64, sources: Indices, targets: Indices) -> F64:
    """Return the center of each node. Each connected component is laid out alone, and they are packed in rows.

    Parameters
    ----------
    box_sizes : ndarray of shape (node_count, 2)
        The width and the height of each node.
    sources, targets : ndarray of shape (edge_count,)
        The two nodes of each edge.

    Returns
    -------
    ndarray of shape (node_count, 2)
        Reproducible positions, at which no box has a negative coordinate.
    """
    networkx = canvas.import_library("networkx")
    canvas.import_library("scipy.optimize")  # NetworkX's layout imports it, with an error that would not name the extra
    degrees = np.bincount(np.append(sources, targets), minlength=len(box_sizes))
    # A node with many edges needs longer edges and a wider margin.
    edge_lengths = _EDGE_LENGTH_SCALE * np.sqrt(degrees[sources] + degrees[targets])
    padded_sizes = box_sizes + _NODE_MARGIN + _MARGIN_PER_EDGE * np.minimum(degrees, _MAX_MARGIN_EDGES)[:, None]
    graph = networkx.empty_graph(len(box_sizes))
    graph.add_weighted_edges_from(zip(sources.tolist(), targets.tolist(), edge_lengths.tolist()))

    centers = np.zeros((len(box_sizes), 2))
    components = sorted(map(sorted, networkx.connected_components(graph)), key=len, reverse=True)
    extents = np.empty((len(components), 2))
    for index, nodes in enumerate(components):
        points = _remove_overlaps(_position_component(graph.subgraph(nodes), nodes), padded_sizes[nodes])
        half_sizes = box_sizes[nodes] / 2
        centers[nodes] = points - (points - half_sizes).min(axis=0)
        extents[index] = (centers[nodes] + half_sizes).max(axis=0) + _COMPONENT_MARGIN
    for nodes, corner in zip(components, _pack_rectangles(extents)):
        centers[nodes] += corner
    return centers


def _position_component(component: object, nodes: list[int]) -> F64:
    """Return the Kamada-Kawai positions of the `nodes` of a connected NetworkX graph, with the long axis horizontal."""
    networkx = canvas.import_library("networkx")
    distances = networkx.floyd_warshall_numpy(component, nodes)
    # The optimizer finds a local minimum, so it starts from a seeded layout in which neighbors are already close.
    initial_positions = networkx.spring_layout(component, weight=None, seed=_SEED)
    position_by_node = networkx.kamada_kawai_layout(component, pos=initial_positions)
    points = np.array([position_by_node[node] for node in nodes])

    # NetworkX scales a layout to fit in a square. Restore the scale that best fits the graph's distances.
    is_pair = distances > 0
    ratios = np.linalg.norm(points[:, None] - points, axis=2)[is_pair] / distances[is_pair]
    points *= ratios.sum() / np.square(ratios).sum()
    principal_axes = np.linalg.svd(points, full_matrices=False).Vh
    rotated: F64 = points @ principal_axes.T
    return rotated


def _remove_overlaps(centers: F64, box_sizes: F64) -> F64:
    """Move overlapping boxes apart along the axis of less overlap, and expand the layout, until none overlap."""
    min_offsets = (box_sizes[:, None] + box_sizes) / 2
    is_pair = ~np.eye(len(centers), dtype=np.bool_)
    # A tiny distinct shift separates boxes with the same center, which would otherwise move together.
    centers = centers + 1e-6 * np.arange(len(centers))[:, None]
    while True:
        offsets = centers[:, None] - centers
        overlaps = min_offsets - np.abs(offsets)
        is_colliding = is_pair & (overlaps > _NODE_MARGIN / 4).all(axis=2)
        if not is_colliding.any():
            return centers
        is_shorter_axis = overlaps == overlaps.min(axis=2, keepdims=True)
        moves = np.where(is_colliding[..., None] & is_shorter_axis, np.sign(offsets) * overlaps, 0)
        centers = _EXPANSION_PER_STEP * centers + _SEPARATION_PER_STEP * moves.sum(axis=1)


def _pack_rectangles(extents: F64) -> F64:
    """Return the lower left corner of each rectangle, packed in rows from the top left (shelf packing)."""
    max_row_width = _ROW_WIDTH_RATIO * np.sqrt(extents.prod(axis=1).sum())
    corners = np.empty_like(extents)
    left = 0.0
    row_top = 0.0
    bottom = 0.0
    for index, (width, height) in enumerate(extents.tolist()):
        if left and left + width > max_row_width:
            left = 0.0
            row_top = bottom
        corners[index] = left, row_top - height
        left += width
        bottom = min(bottom, row_top - height)
    corners[:, 1] -= bottom
    return corners
