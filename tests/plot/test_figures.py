"""Each figure draws the numbers that it claims to, and any label as plain text."""

import io
import sys
from itertools import combinations

import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure

import rulealg as ra
from rulealg import Database, plot
from tests.helpers.processes import run_python

matplotlib.use("agg")

DB = ra.generate_baskets(3000, 60, 6, bundles=12)
RULES = DB.rules(0.01, 0.4)
RULE_PLOTS = [plot.scatter, plot.graph, plot.grouped_matrix]
DATA_PLOTS = [plot.item_frequencies, plot.itemset_counts]

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


def render_axes(figure):
    """Render `figure`, and return its main axes."""
    assert isinstance(figure, Figure)
    figure.savefig(io.BytesIO(), dpi=50)
    return figure.axes[0]


def render_svg_text(figure):
    """Return `figure` as SVG in which text stays text."""
    buffer = io.StringIO()
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        figure.savefig(buffer, format="svg")
    return buffer.getvalue()


def test_scatter_draws_the_best_lift_of_each_position_on_top():
    (points,) = render_axes(plot.scatter(RULES)).collections
    max_lifts = RULES.to_pandas().groupby(["support", "confidence"]).lift.max()
    drawn_lifts = points.get_array().tolist()
    assert [max_lifts[x, y] for x, y in points.get_offsets().tolist()] == drawn_lifts == sorted(drawn_lifts)
    assert drawn_lifts[-1] == max_lifts.max()
    assert len(drawn_lifts) > 0.9 * len(max_lifts)


def test_scatter_reports_patterns_without_a_finite_position():
    rules = Database.from_baskets([[1, 2], [1, 2], [2], [3]]).rules(0)
    assert "1 rule with an infinite or undefined position left out" in render_svg_text(
        plot.scatter(rules, y="conviction")
    )
    assert len(render_axes(plot.scatter(rules, color=ra.conviction)).collections[0].get_offsets()) == 2


def test_scatter_of_itemsets():
    assert render_axes(plot.scatter(DB.itemsets(0.02))).get_ylabel() == "size"
    assert render_axes(plot.scatter(ra.generate_utilities(200, 20, 4).high_utility(top=30))).get_ylabel() == "utility"


@pytest.mark.parametrize("top", [1, 15, pytest.param(60, marks=pytest.mark.slow)])
def test_a_graph_joins_each_rule_to_its_items_and_no_labels_overlap(top):
    db = Database.from_baskets(
        DB.to_pandas()
        .groupby("transaction")
        .item.agg(lambda codes: [f"product {code} " * (1 + code % 3) for code in codes])
        .tolist()
    )
    rules = db.rules(0.01, 0.4)
    ax = render_axes(plot.graph(rules, top))
    best = rules.top(top, "lift")
    labels = [text for text in ax.texts if text.get_bbox_patch()]
    assert len(labels) == len({item for rule in best for item in rule.body | rule.head})
    ax.figure.canvas.draw()
    assert not any(
        left.overlaps(right) for left, right in combinations([text.get_window_extent() for text in labels], 2)
    )
    code_by_position = {text.get_position(): int(text.get_text().split()[1]) for text in labels}
    edges = [text for text in ax.texts if getattr(text, "arrow_patch", None)]
    for rule, rule_position in zip(best, ax.collections[0].get_offsets().tolist()):
        for side, style in ((rule.body, "-"), (rule.head, "-|>")):
            ends = [
                edge.xy
                for edge in edges
                if list(edge.get_position()) == rule_position and edge.arrowprops["arrowstyle"] == style
            ]
            assert {code_by_position[end] for end in ends} == {int(label.split()[1]) for label in side.labels}


@pytest.mark.parametrize("plot_function", [plot.graph, plot.grouped_matrix])
def test_layouts_and_groups_are_reproducible(plot_function):
    first_axes, second_axes = (plot_function(RULES).axes[0] for _ in range(2))
    np.testing.assert_array_equal(first_axes.collections[0].get_offsets(), second_axes.collections[0].get_offsets())


def test_a_matrix_with_a_row_for_each_body_shows_each_rule():
    rules = RULES.size(2).top(15, "lift")
    ax = render_axes(plot.grouped_matrix(rules))
    rows, columns = (
        [tick.get_text().split()[0] for tick in ticks] for ticks in (ax.get_yticklabels(), ax.get_xticklabels())
    )
    cells = zip(ax.collections[0].get_offsets().astype(int).tolist(), ax.collections[0].get_array())
    assert {(rows[y], columns[x]): lift for (x, y), lift in cells} == {
        (str(rule.body), str(rule.head)): rule.lift for rule in rules
    }


def test_a_matrix_reports_the_rules_that_it_shows():
    figure = plot.grouped_matrix(RULES, groups=6, heads=4)
    sizes = [int(text.get_text().rpartition("(")[2].split()[0]) for text in render_axes(figure).get_yticklabels()]
    assert (len(sizes), sum(sizes)) == (6, RULES.to_pandas()["head"].value_counts()[:4].sum())
    assert f"Shows the {sum(sizes)} rules of the 4 commonest heads" in render_svg_text(figure)


def test_a_matrix_has_no_more_groups_than_distinct_profiles():
    rules = Database.from_baskets([[body, "head"] for body in range(30)]).rules(0).where(ra.head_contains("head"))
    assert [label.get_text()[-10:] for label in plot.grouped_matrix(rules).axes[0].get_yticklabels()] == ["(30 rules)"]


def test_a_matrix_keeps_rules_of_infinite_value():
    rules = Database.from_baskets([[1, 2], [1, 2], [2], [3]]).rules(0)
    assert np.isinf(rules.measure("conviction")).any()
    assert len(plot.grouped_matrix(rules, color="conviction").axes[0].collections[0].get_offsets()) == len(rules)


def test_roc_has_no_subgroup_above_its_hull():
    subgroups = DB.subgroups(ra.has(1), top=300, depth=2)
    figure = plot.roc(subgroups)
    ax = render_axes(figure)
    x, y = ax.lines[1].get_data()
    assert np.all(np.diff(np.diff(y) / np.diff(x)) < 0)
    assert set(zip(x[1:-1], y[1:-1])) <= {(subgroup.fpr, subgroup.tpr) for subgroup in subgroups}
    assert np.all(subgroups.measure("tpr") <= np.interp(subgroups.measure("fpr"), x, y) + 1e-9)
    assert f"1. {subgroups[0].description}" in render_svg_text(figure)


def test_roc_of_several_classes_of_none_and_of_a_number():
    db = Database.from_table({"kind": ["$a$", "_b", "c"] * 3, "x": range(9), "y": ["p", "q", "r"] * 3})
    subgroups = db.subgroups("kind", bins=3)
    assert all(f"kind={name}" in render_svg_text(plot.roc(subgroups)) for name in ("$a$", "_b", "c"))
    assert render_axes(plot.roc(subgroups[:0])).get_title("left") == "0 subgroups in ROC space"
    assert render_axes(plot.scatter(db.subgroups("x"))).get_ylabel() == "target_mean"
    with pytest.raises(ra.RulealgError, match="numeric"):
        plot.roc(db.subgroups("x"))


def test_item_frequencies():
    ax = render_axes(plot.item_frequencies(DB, 10))
    expected = DB.describe().most_frequent
    assert [text.get_text() for text in ax.get_yticklabels()] == [str(item) for item, _ in expected]
    assert [patch.get_width() for patch in ax.patches] == [count / len(DB) for _, count in expected]


@pytest.mark.parametrize("arguments", [{"up_to": 300}, {"min_support": 0.03, "kind": "generators"}])
def test_itemset_counts_are_exact(arguments):
    for line in render_axes(plot.itemset_counts(DB, **arguments)).lines:
        assert len(line.get_xdata()) > 20
        assert [DB.count_itemsets(x, kind=line.get_label()) for x in line.get_xdata()] == line.get_ydata().tolist()


@pytest.mark.parametrize("plot_function", RULE_PLOTS + DATA_PLOTS)
def test_labels_are_not_parsed_as_mathematics(plot_function):
    db = Database.from_baskets([["$5 or $6", r"$\frac$", "_x"], ["$5 or $6", "a\nb" + "c" * 500]])
    text = render_svg_text(plot_function(db if plot_function in DATA_PLOTS else db.rules(0)))
    assert plot_function in (plot.scatter, plot.itemset_counts) or "$5 or $6" in text


@pytest.mark.parametrize("plot_function", RULE_PLOTS + DATA_PLOTS)
@pytest.mark.parametrize("baskets", [[], [[]], [[1]], [[1, 2]]])
def test_empty_and_tiny_inputs(plot_function, baskets):
    db = Database.from_baskets(baskets)
    assert render_axes(plot_function(db if plot_function in DATA_PLOTS else db.rules(0))).get_title("left")


@pytest.mark.parametrize("plot_function", RULE_PLOTS)
def test_loaded_rules_and_rules_that_never_occur(plot_function, tmp_path):
    RULES.save(tmp_path / "saved.rulealg")
    for rules in (ra.load(tmp_path / "saved.rulealg"), RULES.on(Database.from_baskets([[1], [2]]))):
        assert f"{len(RULES):,} rules" in render_axes(plot_function(rules)).get_title("left")


@pytest.mark.slow
@pytest.mark.parametrize("plot_function", RULE_PLOTS)
def test_a_million_rules_make_a_small_figure(plot_function):
    rules = Database.from_onehot(np.random.default_rng(0).random((400, 13)) < 0.8).rules(0)
    assert len(rules) > 10**6
    assert len(render_svg_text(plot_function(rules))) < 10**6


@pytest.mark.parametrize("plot_function", RULE_PLOTS + DATA_PLOTS)
def test_user_axes_need_no_pyplot(plot_function):
    figure = Figure()
    assert (
        plot_function(DB.sample(50, seed=0) if plot_function in DATA_PLOTS else RULES, ax=figure.subplots()) is figure
    )
    assert pyplot.get_fignums() == []


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: plot.scatter(DB), "scatter draws patterns"),
        (lambda: plot.graph(DB.itemsets(0.1)), "graph draws Rules"),
        (lambda: plot.item_frequencies(RULES), "draws Database"),
        (lambda: plot.scatter(RULES, x="lfit"), "Did you mean 'lift'"),
        (lambda: plot.graph(RULES, 0), "top must be an integer"),
        (lambda: plot.graph(DB.rules(0.002), 400), "Lower top"),
        (lambda: plot.itemset_counts(DB, kind="maximal"), "changes with the threshold"),
    ],
)
def test_invalid_input_creates_no_figure(call, message):
    with pytest.raises(ra.RulealgError, match=message):
        call()
    assert pyplot.get_fignums() == []


@pytest.mark.parametrize(
    ("module", "plot_function"),
    [("matplotlib.pyplot", plot.scatter), ("networkx", plot.graph), ("scipy.cluster.vq", plot.grouped_matrix)],
)
def test_a_missing_library_names_the_extra(module, plot_function, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ra.MissingExtra, match=f"plot extra.*pip install {module.partition('.')[0]}"):
        plot_function(RULES)
    assert pyplot.get_fignums() == []


@pytest.mark.slow
def test_the_example_script_writes_a_png(tmp_path):
    run_python("examples/picture.py", tmp_path / "rules.png", MPLBACKEND="agg")
    assert (tmp_path / "rules.png").read_bytes().startswith(b"\x89PNG")
