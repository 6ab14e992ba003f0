"""A binary decision tree whose tests are items."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Self

import numpy as np

from rulealg.arrays.types import Array
from rulealg.io.export.cells import escape_control_characters
from rulealg.io.saved.archive import Manifest, check_integrity
from rulealg.io.saved.arrays import downcast_integers, unpack_int32
from rulealg.io.saved.labels import pack_label, unpack_label
from rulealg.io.saved.values import pack_dtype, unpack_dtype
from rulealg.learn.inputs import InputSchema, TableLike
from rulealg.learn.itemset_list import ItemsetList
from rulealg.learn.matcher import ItemsetMatcher
from rulealg.learn.predictor import check_all_rows_covered
from rulealg.learn.saving import SavableModel, pack_input_schema, unpack_input_schema
from rulealg.model.items import Item, Label

MAX_TREE_DEPTH = 250  # building, printing and predicting all recurse

_MAX_REPR_LINES = 200
_MAX_LOADED_LEAVES = 2**31 - 1  # the matcher's itemset indices are int32
_INDENT = "    "


@dataclass(frozen=True)
class TreeSettings:
    """What all nodes of a tree share.

    Attributes
    ----------
    target : str or None
        The column of the predictions.
    dtype : numpy.dtype
        The dtype of the result of `Tree.predict`.
    input_schema : InputSchema
        How X is interpreted.
    raises_if_uncovered : bool
        Whether a row that reaches a leaf without a prediction raises an error, instead of getting None.
    """

    target: str | None = None
    dtype: np.dtype = field(default_factory=lambda: np.dtype(object))
    input_schema: InputSchema = field(default_factory=InputSchema)
    raises_if_uncovered: bool = False


@dataclass(frozen=True, eq=False, repr=False)
class Tree(SavableModel):
    """A node of a binary decision tree, which `DecisionList.to_tree` creates.

    A leaf has a `prediction`. Any other node has a `test` and two subtrees. Equal subtrees are one object. Each
    parameter is also a read-only attribute.

    Parameters
    ----------
    test : Item or None
        The test of an internal node; None in a leaf.
    yes, no : Tree or None
        The subtrees for the rows that pass and that fail `test`; None in a leaf.
    prediction : label or None
        The class of a leaf. It is None in an internal node, and in a leaf of uncovered rows that have no default.
    leaves : int
        The number of leaves under this node.
    depth : int
        The number of tests on the longest path from this node.
    settings : TreeSettings
        The target column, and how `predict` reads X.

    Examples
    --------
    >>> table = {"sky": ["rain", "rain", "sun", "sun", "fog"], "play": ["no", "no", "yes", "yes", "no"]}
    >>> rules = ra.Database.from_table(table).rules(min_count=1, body="sky", head="play")
    >>> tree = ra.learn.DecisionList(rules.sort("lift")).to_tree()
    >>> print(tree)
    if sky=sun:
        play=yes
    else:
        play=no
    >>> tree.test, tree.yes.prediction, tree.leaves, tree.depth
    (sky=sun, 'yes', 2, 1)
    """

    test: Item | None = None
    yes: Tree | None = None
    no: Tree | None = None
    prediction: Label = None
    leaves: int = 1
    depth: int = 0
    settings: TreeSettings = field(default_factory=TreeSettings)

    def predict(self, X: TableLike) -> Array:
        """Predict the class of each row.

        Parameters
        ----------
        X : data frame, dict of columns, matrix or Database
            The rows. Only the columns that the tree tests are needed.

        Returns
        -------
        ndarray of shape (n_rows,)
            The prediction of the leaf that each row reaches.

        Raises
        ------
        UnknownColumn
            If X lacks a column that the tree tests.
        InvalidValue
            If the tree's decision list has ``uncovered="error"`` and does not cover some row.
        """
        passed_tests, predictions = zip(*_iter_leaves(self, ()))
        table = self.settings.input_schema.read_table(X)
        leaf_indices = ItemsetMatcher(ItemsetList.from_items(passed_tests), table).find_first_matches()
        if self.settings.raises_if_uncovered:
            is_uncovered_leaf = np.array([prediction is None for prediction in predictions])
            check_all_rows_covered(np.flatnonzero(is_uncovered_leaf[leaf_indices]))
        return np.fromiter(predictions, object, len(predictions)).astype(self.settings.dtype).take(leaf_indices)

    def to_manifest(self) -> Manifest:
        """Return the content that `save` writes.

        Returns
        -------
        dict
            A manifest of the kind "tree".
        """
        leaves: list[Tree] = []
        splits: list[tuple[Tree, Tree, Tree]] = []  # each internal node with its two children, after both of them
        visited_nodes: set[Tree] = set()

        def visit_node(node: Tree) -> None:
            if node in visited_nodes:
                return
            visited_nodes.add(node)
            if node.yes is None or node.no is None:
                leaves.append(node)
                return
            visit_node(node.yes)
            visit_node(node.no)
            splits.append((node, node.yes, node.no))

        visit_node(self)
        node_indices = {node: index for index, node in enumerate([*leaves, *(node for node, _, _ in splits)])}
        item_indices: dict[Item | None, int] = {}
        test_indices = [item_indices.setdefault(node.test, len(item_indices)) for node, _, _ in splits]
        return {
            "kind": "tree",
            "predictions": [pack_label(leaf.prediction) for leaf in leaves],
            "items": list(map(pack_label, item_indices)),
            "tests": downcast_integers(np.array(test_indices, np.int64)),
            "yes": downcast_integers(np.array([node_indices[yes] for _, yes, _ in splits], np.int64)),
            "no": downcast_integers(np.array([node_indices[no] for _, _, no in splits], np.int64)),
            "target": self.settings.target,
            "dtype": pack_dtype(self.settings.dtype),
            "raises_if_uncovered": self.settings.raises_if_uncovered,
            **pack_input_schema(self.settings.input_schema),
        }

    @classmethod
    def from_manifest(cls, manifest: Manifest) -> Self:
        """Rebuild a model from the content of a saved file. To read a file, call `rulealg.load`.

        Parameters
        ----------
        manifest : dict
            The result of `to_manifest`, without "kind". Each key that is read is removed.

        Returns
        -------
        Tree
            The model, without training rows.
        """
        settings = TreeSettings(
            target=manifest.pop("target"),
            dtype=unpack_dtype(manifest.pop("dtype")),
            input_schema=unpack_input_schema(manifest),
            raises_if_uncovered=bool(manifest.pop("raises_if_uncovered")),
        )
        check_integrity(isinstance(settings.target, str | None), "the target")
        predictions = list(map(unpack_label, manifest.pop("predictions")))
        typed_predictions = np.fromiter(predictions, object, len(predictions)).astype(settings.dtype)
        check_integrity(len(typed_predictions), "the predictions")
        items = list(map(unpack_label, manifest.pop("items")))
        check_integrity(all(isinstance(item, Item) for item in items), "the tests")
        test_indices = unpack_int32(manifest.pop("tests"), "the tests", 0, len(items) - 1)
        max_node_index = len(predictions) + len(test_indices) - 1
        yes_indices = unpack_int32(manifest.pop("yes"), "the subtrees", 0, max_node_index, len(test_indices))
        no_indices = unpack_int32(manifest.pop("no"), "the subtrees", 0, max_node_index, len(test_indices))

        nodes = [cls(prediction=prediction, settings=settings) for prediction in predictions]
        for test_index, yes_index, no_index in zip(test_indices.tolist(), yes_indices.tolist(), no_indices.tolist()):
            check_integrity(max(yes_index, no_index) < len(nodes), "the order of the nodes")
            node = create_split(cls, items[test_index], nodes[yes_index], nodes[no_index])
            check_integrity(node.depth <= MAX_TREE_DEPTH and node.leaves <= _MAX_LOADED_LEAVES, "the size of the tree")
            nodes.append(node)
        return nodes[-1]

    def __str__(self) -> str:
        return "\n".join(map(escape_control_characters, _iter_lines(self)))

    def __repr__(self) -> str:
        lines = list(map(escape_control_characters, islice(_iter_lines(self), _MAX_REPR_LINES + 1)))
        if len(lines) > _MAX_REPR_LINES:
            lines[-1] = f"... of {self.leaves:,} leaves; print shows all"
        return "\n".join(lines)


def create_split[Node: Tree](node_type: type[Node], test: Item, yes: Tree, no: Tree) -> Node:
    """Return an internal node with the settings of its subtrees, and with its leaf count and depth computed."""
    depth = 1 + max(yes.depth, no.depth)
    return node_type(test, yes, no, leaves=yes.leaves + no.leaves, depth=depth, settings=yes.settings)


def _iter_leaves(node: Tree, passed_tests: tuple[Item, ...]) -> Iterator[tuple[tuple[Item, ...], Label]]:
    """Yield the tests that are passed on the path to each leaf, and its prediction.

    The "yes" subtree comes first, so a row reaches the first leaf whose tests it passes. Failed tests are not needed.
    """
    if node.test is None or node.yes is None or node.no is None:
        yield passed_tests, node.prediction
    else:
        yield from _iter_leaves(node.yes, (*passed_tests, node.test))
        yield from _iter_leaves(node.no, passed_tests)


def _iter_lines(node: Tree, indent: str = "", keyword: str = "if") -> Iterator[str]:
    """Yield the lines of a subtree as an if-elif-else statement whose first test follows `keyword`."""
    if node.yes is None or node.no is None:
        if node.prediction is not None:
            yield f"{indent}{Item(node.settings.target, node.prediction)}"
        else:
            yield f"{indent}{'error' if node.settings.raises_if_uncovered else 'abstain'}"
        return
    yield f"{indent}{keyword} {node.test}:"
    yield from _iter_lines(node.yes, indent + _INDENT)
    if node.no.test is None:
        yield f"{indent}else:"
        yield from _iter_lines(node.no, indent + _INDENT)
    else:
        yield from _iter_lines(node.no, indent, "elif")
