"""What every function of a tree owes: checks, any depth, progress, and safe exports."""

import copy
import pickle
import re

import numpy as np
import pytest
import scipy.cluster.hierarchy as sch
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import fastclust as fc
from oracles import tree as oracle

WALKS = {
    "cophenet": fc.cophenet,
    "cut": lambda Z: fc.cut(Z, 1),
    "cut_tree": fc.cut_tree,
    "dendrogram": lambda Z: fc.dendrogram(Z, no_plot=True),
    "fcluster": lambda Z: fc.fcluster(Z, 0.5),
    "leaves_list": fc.leaves_list,
    "ordering": lambda Z: fc.optimal_leaf_ordering(Z, np.arange(len(Z) + 1)[:, None]),
    "structure_coefficient": fc.structure_coefficient,
    "to_newick": fc.to_newick,
    "to_tree": lambda Z: fc.to_tree(Z).pre_order(),
}

MALFORMED = [
    ([[0, 1, 1, 2], [2, 3, 2, 50]], "row 1 .* count"),
    ([[0, 1, 1, 2], [2, 3, 2, 2]], "row 1 .* count"),
    ([[0, 3, 1, 2], [1, 2, 2, 3]], "row 0 .* earlier row"),
    ([[0, -1, 1, 2]], "row 0 .* earlier row"),
    ([[0, 0.5, 1, 2]], "row 0 .* earlier row"),
    ([[np.nan, 1, 1, 2]], "row 0 .* earlier row"),
    ([[0, 1e300, 1, 2]], "row 0 .* earlier row"),
    ([[0, 0, 1, 2]], "more than once"),
    ([[0, 1, 1, 2], [1, 3, 2, 3]], "row 1 .* more than once"),
    ([[0, 1, -np.inf, 2]], "minus infinity"),
    ([[0, 1, 1]], "shape"),
    ([0, 1, 1, 2], "shape"),
]


@pytest.mark.parametrize(("Z", "message"), MALFORMED)
def test_a_malformed_matrix_is_refused(Z, message):
    Z = np.array(Z, dtype=float)
    for walk in (*WALKS.values(), lambda Z: fc.is_valid_linkage(Z, throw=True)):
        with pytest.raises(ValueError, match=message):
            walk(Z)
    with pytest.warns(UserWarning, match=message):
        assert fc.is_valid_linkage(Z, warning=True) is False


@given(st.integers(0, 99), st.integers(0, 19), st.floats() | st.integers(-1, 11))
def test_any_change_but_a_height_is_noticed(seed, cell, value):
    Z = oracle.random_tree(np.random.default_rng(seed), 6, range(5))
    is_harmless = Z.flat[cell] == value or (cell % 4 == 2 and 0 <= value < np.inf)
    Z.flat[cell] = value
    assert fc.is_valid_linkage(Z) == is_harmless


def test_only_is_valid_linkage_keeps_scipys_other_rules():
    for Z in (oracle.chain(4) * [1, 1, -1, 1], oracle.chain(4).astype(int), np.empty((0, 4))):
        assert not fc.is_valid_linkage(Z)
        assert not sch.is_valid_linkage(Z)
        for walk in WALKS.values():
            walk(Z)
        assert sorted(fc.leaves_list(Z)) == list(range(len(Z) + 1))


@pytest.mark.parametrize("walk", WALKS.values(), ids=WALKS)
def test_any_layout_is_read_and_left_alone(walk):
    Z = oracle.random_tree(np.random.default_rng(0), 9, range(8))
    frozen = np.asfortranarray(Z)
    frozen.flags.writeable = False
    for form in (frozen, Z.tolist(), Z.astype(">f4"), np.repeat(Z, 2, axis=0)[::2]):
        np.testing.assert_equal(walk(form), walk(Z))


def test_a_hundred_thousand_levels():
    n = 100_000
    Z = fc.linkage(np.arange(float(n))[:, None] ** 2)
    assert_array_equal(Z, oracle.chain(n))
    order = [*range(n - 1, 1, -1), 0, 1]
    assert fc.leaves_list(Z).tolist() == fc.to_tree(Z).pre_order() == order
    assert fc.dendrogram(Z, no_plot=True)["leaves"] == order
    assert list(map(int, re.findall(r"(\d+):", fc.to_newick(Z)))) == order
    assert (
        fc.cut(Z, 3).max() == fc.cut_tree(Z, 3).max() == fc.fcluster(Z, 3, "maxclust").max() - 1
    )


def test_results_too_large_for_memory():
    Z = oracle.chain(2_000_000)
    for name in ("cophenet", "cut_tree", "ordering"):
        with pytest.raises(MemoryError, match="B"):
            WALKS[name](Z)


@pytest.mark.parametrize("name", ["diana", "cophenet", "optimal_leaf_ordering"])
def test_progress_ends_at_its_total_and_can_stop_the_call(name):
    y = fc.pdist(np.random.default_rng(0).random((600, 2)))
    arguments = (y,) if name == "diana" else (fc.linkage(y, "ward"), y)
    reports = []
    getattr(fc, name)(*arguments, progress=lambda *report: reports.append(report))
    assert reports[-1][0] == reports[-1][1] >= len(y)

    def interrupt(done, total):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        getattr(fc, name)(*arguments, progress=interrupt)


def test_nodes_and_leaves_equal_scipys():
    def fields(node):
        children = [] if node.is_leaf() else [node.get_left().id, node.get_right().id]
        return node.get_id(), node.get_count(), node.dist, children, node.pre_order()

    Z = oracle.random_tree(np.random.default_rng(0), 30, range(29))
    root, nodes = fc.to_tree(Z, rd=True)
    assert list(map(fields, nodes)) == list(map(fields, sch.to_tree(Z, rd=True)[1]))
    assert root.left < root > root.right
    assert max(nodes) is root
    assert_array_equal(fc.leaves_list(Z), sch.leaves_list(Z), strict=True)


def test_newick():
    Z = fc.linkage([[0], [2], [7.5]])
    assert fc.to_newick(Z) == "(2:5.5,(0:2.0,1:2.0):3.5);"
    assert fc.to_newick(Z, ["it's", "a_b", "c"]) == "(c:5.5,('it''s':2.0,'a_b':2.0):3.5);"
    assert fc.to_newick(Z[:0], ["only"]) == "only;"
    with pytest.raises(ValueError, match="3 leaves, but there are 2"):
        fc.to_newick(Z, "ab")


@given(st.text("ab (),:;[]'_\té", max_size=6))
def test_a_name_stays_one_newick_label(name):
    text = fc.to_newick([[0, 1, 1, 2]], [name, "z"])
    label = re.fullmatch(r"\(([^\s(),:;\[\]'_]+|'(?:[^']|'')*'):1\.0,z:1\.0\);", text)[1]
    assert name == (label[1:-1].replace("''", "'") if label[0] == "'" else label)


@pytest.mark.parametrize("protocol", [None, 0, 5])
def test_deep_nodes_are_copied_with_their_links_and_attributes(protocol):
    def clone(x):
        return copy.deepcopy(x) if protocol is None else pickle.loads(pickle.dumps(x, protocol))

    root, nodes = fc.to_tree(oracle.chain(3000), rd=True)
    nodes[0].colour = "red"
    for listed in (clone(nodes), clone(nodes[::-1])[::-1], clone((root, nodes))[1]):
        assert listed[-1] is not root
        assert listed[-1].pre_order(id) == [id(listed[leaf]) for leaf in root.pre_order()]
        assert [repr(node) for node in listed] == [repr(node) for node in nodes]
        assert vars(listed[0]) == vars(nodes[0])
    assert clone(root).pre_order() == root.pre_order()
    assert copy.copy(root).left is root.left


def test_a_mappings_keys_are_not_taken_for_names():
    with pytest.raises(TypeError, match="not a mapping"):
        fc.to_newick([[0, 1, 1, 2]], {0: "ant", 1: "bee"})


def test_a_branch_too_long_for_a_float_is_an_error():
    with pytest.raises(ValueError, match="overflows"):
        fc.to_newick([[0, 1, -1e308, 2], [2, 3, 1e308, 3]])
