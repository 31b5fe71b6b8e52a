"""A table's row of totals is no item, and no real row is taken for one."""

import pytest

from tests.support.watcher import Watcher
from tests.support.workbook import workbook

FRUIT = "name,count\nApples,12\nPears,30\nPlums,7\n"


def names(table, **options):
    options = options if "monitor_sheet" in options else {"monitor_csv": True} | options
    watcher = Watcher(table, **{"when": "text != ''"} | options)
    return [change.title for change in watcher.news]


@pytest.mark.parametrize(
    "table",
    [
        FRUIT + "Total,49\n",
        FRUIT + "Yhteensä,49\n",
        FRUIT + ",49\n",
        "name,count\nAll,49\nApples,12\nPears,30\nPlums,7\n",
        "id,name,count,rate\n1,Apples,1,5%\n2,Pears,2,7%\n3,Plums,4,6%\nSum,,7,6%\n",
        "name;net\nApples;1.200,50 €\nPears;(200,25 €)\nPlums;3,10 €\nSumme;1.003,35 €\n",
    ],
)
def test_a_row_that_adds_up_the_others_is_no_item(table):
    assert names(table) == ["Apples", "Pears", "Plums"]


def test_a_note_may_stand_below_it():
    assert names(FRUIT + "Total,49\n\nSource: the shop\n")[2:] == ["Plums", "Source: the shop"]


def test_each_sheet_has_its_own():
    rows = [["name", "count"], ["Apples", 12.5], ["Pears", 30], ["Plums", 7], ["Total", 49.5]]
    assert names(workbook(A=rows, B=rows), monitor_sheet="*") == ["Apples", "Pears", "Plums"] * 2


@pytest.mark.parametrize(
    "table",
    [
        FRUIT + "Figs,50\n",
        "name,price\nApples,29.99\nPears,15.00\nFigs,44.99\n",
        "name,count\nApples,1\nPears,2\nPlums,3\nFigs,6\n",
        "name,count\nApples,100\nPears,200\nFigs,300\n",
        "name,count\nApples,0\nPears,490\nFigs,490\n",
        "name,count\nApples,1\nPears,1\nPlums,1\nFigs,3\n",
        "name,count,price\nApples,12,3\nPears,30,4\nPlums,7,9\nFigs,49,5\n",
        "id,name,a,b\n7,Apples,12,24\n8,Pears,30,60\n9,Figs,42,84\n",
    ],
)
def test_a_row_that_may_be_a_sum_by_chance_stays(table):
    assert "Figs" in names(table)


def test_a_later_row_is_told_whatever_it_adds_up_to():
    watcher = Watcher(FRUIT, monitor_csv=True)
    assert watcher.sees(FRUIT + "Figs,49\n") == ["added Figs"]


def test_it_is_left_out_only_while_it_adds_up_and_the_owner_is_told_so():
    watcher = Watcher(FRUIT + "Total,49\n", monitor_csv=True)
    assert "'Total' adds up the others" in watcher.outcome.warnings[0]
    assert watcher.sees(FRUIT.replace("12", "13") + "Total,50\n") == ["changed Apples"]
    assert watcher.sees(FRUIT.replace("12", "13") + "Total,60\n") == ["added Total"]


def test_a_condition_may_ask_for_it():
    watcher = Watcher(FRUIT + "Total,49\n", monitor_csv=True, when="count > 40")
    assert watcher.first == []
    watcher.edit(when="name == 'total' and count > 40")
    assert watcher.sees() == ["added Total"]


def test_a_part_of_its_name_asks_for_it_too():
    assert names(FRUIT + "Total fruit,49\n", when="'total' in name") == ["Total fruit"]
