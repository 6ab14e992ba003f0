"""The layout of a file is detected, or each reading is offered with options that work."""

import json
import pickle
import shlex
import warnings

import polars as pl
import pytest
from click.testing import CliRunner

import rulealg as ra
from rulealg.cli.main import program
from rulealg.cli.output.spelling import format_options
from tests.helpers.files import get_baskets, get_column, ignore_data_warnings, parse_baskets, write_lines

pytestmark = ignore_data_warnings

COMMON_BASKETS = " / ".join(["tea,jam", "tea", "jam,figs,tea", "figs,jam"] * 3)
COMMON_EXPECTED = COMMON_BASKETS.replace(",", " ")


def run_command(*arguments):
    return CliRunner().invoke(program, list(map(str, arguments)))


def read_with_command(path):
    assert run_command("describe", path, "--save", path.with_suffix(".rulealg")).exit_code == 0
    return ra.load(path.with_suffix(".rulealg"))


@pytest.mark.parametrize("read", [ra.read, ra.read_baskets, read_with_command])
@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("tea,jam,figs / 1,1,0 / 1,1,0 / 0,0,1", "tea jam / tea jam / figs"),
        (",tea,jam / 0,TRUE,FALSE / 1,TRUE,TRUE", "tea / tea jam"),
        ("who,tea,jam / Ann,x, / Bob,,x / Cy,,", "tea / jam / -"),
        ("id;tea;jam / 7;1.0;0.0 / 9;?;1.0", "tea / jam"),
        ("id,101,102 / 1,1,0 / 2,1,1", "101 / 101 102"),
        ("id,tea,jam / 1,1,0 / 2,1,1 / Total,2,1", "tea / tea jam"),
        ("tea,jam,id / 1,0,7 / 1,1,8", "tea / tea jam"),
        ("T1: tea, jam / T2: tea / T3: jam, figs", "tea jam / tea / jam figs"),
        ("1,0,1 / 0,1,1", "column1 column3 / column2 column3"),
        ("""invoice,goods / 71,"['tea', 'jam']" / 98,"['tea']\"""", "tea jam / tea"),
        ('invoice,day,goods / 71,2024-01-31,"tea, jam" / 98,2024-02-01,tea', "tea jam / tea"),
        ("id;items / 1;tea,jam / 2;tea / 3;jam,figs", "tea jam / tea / jam figs"),
        ("id,Waren / 1,tea|jam / 2,tea / 3,jam|figs", "tea jam / tea / jam figs"),
        ("['tea', 'jam'] / ['jam'] / []", "tea jam / jam / -"),
        ("items / {tea,jam} / {jam}", "tea jam / jam"),
        ('"tea,jam" / "tea,figs"', "tea jam / tea figs"),
        ('T1,"tea,jam" / T2,tea / T3,"jam,figs"', "tea jam / tea / jam figs"),
        ("count,Item 1,Item 2 / 2,tea,jam / 1,tea,", "tea jam / tea"),
        ("Item(s),Item 1,Item 2 / 2,tea,jam / 1,tea,", "tea jam / tea"),
        ("id,Item1,Item2 / 7,tea,jam / 9,tea,", "tea jam / tea"),
        ("Customer,Item 1,Item 2,Total / Ann,tea,jam,3.5 / Bob,tea,,1 / Ann,figs,,2", "tea jam / tea / figs"),
        ("Item1,Item2,Item3 / 12,7, / 5,, / 7,5,3", "12 7 / 5 / 7 5 3"),
        ("id,items / T1,tea,jam / T2,tea / T3,figs,jam,tea", "tea jam / tea / figs jam tea"),
        ("1,2,3,, / tea,jam,,, / tea,jam,figs,oats,nuts", "tea jam / tea jam figs oats nuts"),
        ("# my shop, March / tea,jam / # April / tea", "tea jam / tea"),
        ("caf\u00e9,tea / cafe\u0301", "caf\u00e9 tea / caf\u00e9"),
        ("V8 / tea,jam / tea", "V8 / tea jam / tea"),
        ('"sep=;" / tea;jam / tea', "tea jam / tea"),
        ("order,item / 1,tea / 1,jam / 2,tea", "tea jam / tea"),
        ("Invoice No,Product,price / 2,tea,1.5 / 1,jam,2 / 2,jam,2", "jam / tea jam"),
        (f"Exported by,Ann / Item 1,Item 2,Item 3 / {COMMON_BASKETS}", COMMON_EXPECTED),
    ],
)
def test_layout_is_detected(tmp_path, read, content, expected):
    assert get_baskets(read(write_lines(tmp_path, content))) == parse_baskets(expected)


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ("id,cook,art / 1,2,0 / 2,1,3", {"layout": "matrix"}, "cook / cook art"),
        ("id,cook,art / 1,2,0 / 2,1,3", {}, "cook / cook art"),
        ("id,cook,art,note / 1,2,-1,new / 2,1,3,old", {"layout": "matrix"}, "cook / cook art"),
        ("# my shop / tea  jam", {"sep": " "}, "tea jam"),
        ("who,first,second / Ann,tea,jam / Bob,tea,", {"items": ["first", "Second"]}, "tea jam / tea"),
        ("who,a,b,c,n / Ann,tea,jam,,2 / Bob,tea,,,1", {"items": "a:c", "header": True}, "tea jam / tea"),
        ("a,b / 1,tea / 1,jam / 2,tea", {"layout": "long"}, "tea jam / tea"),
        ("a,b / 1,tea / 1,jam / 2,tea", {"group_by": "a"}, "tea jam / tea"),
        ("id,goods / 1,tea/jam / 2,tea", {"item_sep": "/"}, "tea jam / tea"),
        ("""T1,"['tea', 'jam']" / T2,"['tea']\"""", {"ids": True}, "tea jam / tea"),
    ],
)
def test_options_name_the_layout(tmp_path, content, options, expected):
    db = ra.read_baskets(write_lines(tmp_path, content), **options)
    assert get_baskets(db) == parse_baskets(expected)
    assert {item.column for item in db.items} == {None}


@pytest.mark.parametrize(
    "content",
    [
        "age,sex / 20,f / 30,f",
        "q1,q2,q3 / " + " / ".join(["agree,agree,disagree", "disagree,agree,agree"] * 10),
        "V1,V2 / red,small / blue,large / red,large",
        'name,age / "Braund, Mr. Owen",22 / "Allen, Mr. William",35',
        "id,item,price / 1,tea,2 / 2,jam,3",
    ],
)
def test_wide_table_is_detected(tmp_path, content):
    path = write_lines(tmp_path, content)
    assert ra.read(path).to_polars().equals(pl.read_csv(path))


# For each file, the number of transactions and of items that each offered reading gives.
AMBIGUOUS_FILES = {
    "a,b / c,d": [(2, 4), (2, 4), (1, 2)],
    "milk tea / milk jam / tea": [(3, 3), (3, 3)],
    "id,cook,art / 1,2,0 / 2,1,3": [(2, 2), (2, 6)],
    "tea,jam / yes,no / yes,yes": [(2, 2), (2, 3)],
    "age,tea,jam,figs / 31,1,0,1 / 31,0,1,1": [(2, 4), (2, 3), (2, 6)],
    "2001,0,3,0,0 / 2001,0,0,2,0 / 2002,1,0,0,4": [(3, 4), (3, 5), (3, 10), (3, 7)],
    "V1,tea,jam,figs / tea,1,0,0 / jam,0,1,0 / tea,1,0,1": [(3, 3), (3, 8)],
    "T1,tea,jam / T2,tea": [(2, 2), (2, 4)],
    "1,tea / 1,jam / 2,tea / 3,figs / 3,tea": [(3, 3), None],
    "Member,Date,Item / 1,2024-01-01,tea / 1,2024-01-02,jam / 2,2024-01-01,tea": [(2, 2), (3, 2), (3, 6)],
    "nota,barang / 1,teh / 1,gula / 2,teh": [(2, 2), (3, 4)],
    " / ".join(f"2024-01-0{day},tea,jam" for day in (1, 1, 2, 2, 3)) + ",figs": [(5, 3), (5, 6)],
    f"caviar,oysters,truffles / {COMMON_BASKETS}": [(12, 3), (12, 3), (13, 6)],
    f"Groceries / {COMMON_BASKETS}": [(12, 3), (12, 3), (13, 4)],
    f"{COMMON_BASKETS} / Exported by Ann": [(12, 3), (13, 4)],
    "Exported by,Ann / plan,status / basic,left": None,
    'order,item / 1,"big mug / 2,tea / 3,pan 9"': [(3, 6), (1, 2)],
    "who,age,city / ,-, / Ann,31,Rome / Bob,45,Oslo": [(2, 6), (3, 7)],
    "1 5 / 1 7 / 2  5 / 3 7 / 3 5": [(3, 2), (5, 5)],
    "home,away / Rome,Oslo / Oslo,Bern / Bern,Rome": [(4, 5), (4, 8), (3, 6)],
    "tea,jam,NaN / jam,NaN,NaN / figs,jam,tea": [(3, 3), (3, 4)],
    "name,city / Ann,Rome / Bob / Cy,Oslo": [(4, 7), (4, 7), (3, 5)],
    "  1  1  14 /   1  1  28 /   2  2  14 /   3  3  28 /   3  3  14": [(3, 2), (3, 2), (5, 5)],
    f"tea,jam / March sales / , / {COMMON_BASKETS}": [(13, 3), (14, 4)],
    "weight,price / kg,EUR / 1,2 / 3,4": [(2, 4), (2, 4), (3, 6)],
    "title,year,studio,lang,tags / A,1990,X,en,\"['a', 'b']\" / B,1991,Y,fr,\"['a']\"": [(2, 2), (2, 10)],
    "day,n / 24/01/15,1 / 23/12/31,1": [(2, 3)] * 3,
    "a\tb / 1.234\t1 / 950\t1": [(2, 3)] * 3,
}


def collect_shapes(path, options, depth=0):
    """Return the shape of `path`, or of its last reading if `options` leave another question open."""
    try:
        db = ra.read(path, **options)
    except ra.AmbiguousFile as ambiguity:
        assert depth < 3
        return [collect_shapes(path, options | reading.options, depth + 1) for reading in ambiguity.readings]
    return len(db), len(db.items)


@pytest.mark.parametrize("content", AMBIGUOUS_FILES)
def test_each_offered_option_works(tmp_path, content):
    path = write_lines(tmp_path, content)
    with pytest.raises(ra.AmbiguousFile) as raised:
        ra.read(path)
    shapes = collect_shapes(path, {})
    assert len(shapes) > 1
    for shape, expected in zip(shapes, AMBIGUOUS_FILES[content] or shapes, strict=True):
        assert expected in (None, shape)

    result = run_command("describe", path)
    assert (result.exit_code, result.stderr.count("\n")) == (1, 1)
    for reading, shape in zip(raised.value.readings, shapes):
        assert format_options(reading.options) in result.stderr
        if isinstance(shape, tuple):
            summary = json.loads(
                run_command("describe", path, "--json", *shlex.split(format_options(reading.options))).stdout
            )
            assert (summary["transactions"], summary["items"]) == shape


def test_ambiguity_names_the_line_and_can_be_pickled(tmp_path):
    path = write_lines(tmp_path, "Exported by,Ann / plan,status / basic,left")
    with pytest.raises(ra.AmbiguousFile, match=r"line 2.*header=2 for the header") as raised:
        ra.read_table(path)
    assert str(pickle.loads(pickle.dumps(raised.value))) == str(raised.value)
    assert get_column(ra.read_table(path, header=2), "plan") == ["basic"]


def test_command_reads_a_matrix_with_a_note(tmp_path):
    path = write_lines(tmp_path, "tea,jam,figs / 1,1,0 / 1,1,0 / 0,0,1")
    result = run_command("rules", path, "-s", "0.5", "-m", "count")
    assert result.stdout.splitlines()[1:] == ['"{jam}","{tea}",2', '"{tea}","{jam}",2']
    assert "a matrix" in result.stderr
    assert "--as wide" in result.stderr
    for arguments in (["rules", "--as", "table", "-s", "0.5"], ["rules", "--head", "tea", "-s", "0.5"]):
        assert "figs=0" in run_command(*arguments, path).stdout
    assert "tea=1" in run_command("subgroups", path, "--target", "tea=1").stdout


def test_quantities_are_utilities(tmp_path):
    db = ra.read_baskets(write_lines(tmp_path, "id,cook,art / 1,2,0 / 2,1,3.5"), layout="matrix")
    itemsets = db.high_utility(min_utility=0)
    assert db.ids == [1, 2]
    assert sorted(itemsets.measure("utility").tolist()) == [3, 3.5, 4.5]


def test_word_in_a_matrix_is_an_error(tmp_path):
    path = write_lines(tmp_path, "tea,jam / " + "1,0 / " * 600 + "1,some / 0,1")
    with pytest.raises(ra.UnreadableFile, match=r"line 602, column 'jam'.*'some'"):
        ra.read(path)
    assert ra.read(path, missing="some").count(ra.has("jam")) == 1


def test_table_with_a_column_of_lists(tmp_path):
    path = write_lines(tmp_path, """invoice,goods / 71,"['tea', 'jam']" / 98,"['tea']\"""")
    assert get_baskets(ra.read_table(path, items="goods")) == [["jam", "tea"], ["tea"]]
    assert get_baskets(ra.read_table(path)) == [["jam", "tea"], ["tea"]]
    assert ra.read_baskets(path).ids == [71, 98]
    path = write_lines(tmp_path, 'invoice,city,goods / 71,Rome,"tea, jam" / 98,Oslo,tea')
    for group_by in (None, "invoice"):
        with pytest.raises(ra.AmbiguousFile, match=r"item_sep=','.*item_sep=False"):
            ra.read_table(path, group_by, "goods")
        db = ra.read_table(path, group_by, "goods", item_sep=",")
        assert get_baskets(db.where(ra.col("city") == "Rome")) == [["jam", "tea"]]
        assert len(ra.read_table(path, group_by, "goods", item_sep=False).itemsets(0)) == 2


@pytest.mark.parametrize("name", ["data.json", "data.jsonl", "data"])
@pytest.mark.parametrize(
    "records",
    [
        [{"id": 1, "who": "Ann", "items": ["tea", "jam"]}, {"id": 2, "who": "Bob", "items": ["tea"]}],
        [{"order": 1, "item": "tea"}, {"order": 1, "item": "jam"}, {"order": 2, "item": "tea"}],
        [{"tea": True, "jam": True}, {"tea": True}],
        [["tea", "jam"], ["tea"]],
        [{"lines": [{"sku": "tea", "n": 1}, {"sku": "jam", "n": 2}]}, {"lines": [{"sku": "tea", "n": 1}]}],
    ],
)
def test_json(tmp_path, name, records):
    path = tmp_path / name
    path.write_text("\n".join(map(json.dumps, records)) if name.endswith("l") else json.dumps(records, indent=1))
    assert get_baskets(ra.read(path)) == get_baskets(ra.read_baskets(path)) == [["jam", "tea"], ["tea"]]


def test_read_opens_a_saved_database_and_a_parquet_directory(tmp_path):
    db = ra.Database.from_baskets([["tea", "jam"], ["tea"]])
    db.save(tmp_path / "saved")
    assert get_baskets(ra.read(tmp_path / "saved")) == get_baskets(db)
    db.itemsets(0).save(tmp_path / "itemsets")
    with pytest.raises(ra.InvalidValue, match="holds itemsets"):
        ra.read(tmp_path / "itemsets")
    pl.DataFrame({"order": [1, 1, 2], "item": ["tea", "jam", "tea"]}).write_parquet(
        tmp_path / "parts", partition_by="order"
    )
    assert get_baskets(ra.read(tmp_path / "parts")) == get_baskets(db)
    assert run_command("describe", tmp_path / "parts").stdout.startswith("2 transactions")
    assert "reads its directory" in run_command("describe", tmp_path / "parts", "--save", tmp_path / "parts/db").stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"layout": "onehot"}, "layout must be one of"),
        ({"layout": "matrix", "group_by": "a"}, "group_by= does not apply to layout='matrix'"),
        ({"layout": "long"}, "group_by="),
        ({"layout": "lists"}, "items="),
        ({"layout": "matrix"}, "not a matrix"),
        ({"row_weights": False}, "row_weights= does not apply to"),
        ({"items": "c:a", "header": True}, "no column 'c:a'"),
    ],
)
def test_invalid_options(tmp_path, options, message):
    with pytest.raises(ra.InvalidValue, match=message):
        ra.read(write_lines(tmp_path, "a,b,c / red,small,old / blue,large,new"), **options)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("Sales report / order,item / 1,tea / 1,jam", "'Sales report'"),
        ("plan,n,bill / basic,1,2 / plus,2,4 / Total,3,6", "totals on line 4"),
        ("# my shop / tea,jam / tea", "comment on line 1"),
        ("Bread,tea / bread / Bread,jam", "merge_case"),
    ],
)
def test_warning_points_at_the_caller_and_the_command_prints_it_once(tmp_path, content, message):
    path = write_lines(tmp_path, content)
    with pytest.warns(ra.DataWarning, match=message) as caught:
        ra.read(path)
    assert [warning.filename for warning in caught] == [__file__]
    stderr = run_command("itemsets", path, "--min-count", "9").stderr
    assert stderr.count(message.replace("_", "-")) == 1
    assert "Warning" not in stderr
    assert run_command("itemsets", path, "--min-count", "9", "--quiet").stderr == ""


def test_clean_file_gives_no_warning(tmp_path):
    with warnings.catch_warnings(action="error"):
        assert len(ra.read(write_lines(tmp_path, "Item1,Item2 / tea,jam / , / Item1,Item2 / tea,"))) == 2


def test_command_notes_a_taxonomy_file_and_its_coverage(tmp_path):
    taxonomy = write_lines(tmp_path, "child,parent / tea,Drinks / cola,drinks", "groups.csv")
    stderr = run_command("itemsets", write_lines(tmp_path, COMMON_BASKETS), "--taxonomy", taxonomy, "-n", "1").stderr
    assert stderr.count("only by case") == 1
    assert "no group" in stderr
