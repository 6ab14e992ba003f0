"""The options that attach item attributes."""

from pathlib import Path


def test_attributes_filter_and_name_the_items(run_command):
    Path("products.csv").write_text("name,code,aisle\nBlack tea,tea,drinks\nWhole milk,milk,fridge\n")
    result = run_command(
        "rules baskets.csv -s 0.3 --attributes products.csv --attributes-key code --attributes-label name "
        """--where 'head.all(col("aisle") == "drinks")'"""
    )
    assert [row[:2] for row in result.rows[1:]] == [["{Whole milk}", "{Black tea}"]]


def test_key_is_read_as_text_if_the_labels_are(run_command):
    Path("orders.csv").write_text("order,product\n1,7\n1,a1\n2,7\n")
    Path("products.csv").write_text("name,product\ntea,7\n")
    result = run_command(
        "itemsets orders.csv --group-by order --min-count 2 --attributes products.csv --attributes-label name"
    )
    assert [row[0] for row in result.rows[1:]] == ["{tea}"]


def test_dependent_options_need_the_file(run_command):
    result = run_command("rules baskets.csv -s 0.3 --attributes-label name")
    assert result.status
    assert "need --attributes" in result.err
