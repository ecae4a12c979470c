import json
from pathlib import Path

import pytest

from nqrl.cli import main
from nqrl.ranking import read_preferences

WINS = [[0, 2, 3], [1, 0, 2], [0, 1, 0]]  # of a b c, a c b, and b a c


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("v.soc", "# NUMBER ALTERNATIVES: 3\n1: 1,2,3\n1: 1,3,2\n1: 2,1,3\n"),
        ("v.SOI", "\ufeff1 : 1, 2\r\n\r\n1: 1,3\r\n1: {2},1"),
        ("v.csv", "first,second,third\na,b,c\na,c,b\nb,a,c\n"),
        ("v.csv", "a;b;c\nA;c;b\nb;a\n"),
        ("v.csv", "Poll\n\nvoter,Rank 2,Rank 1,Rank 3\nx,b,a,c\ny,c,a,b\nz,a,b,c\n"),
        ("v.csv", "a,b,c\n1,2,3\n1,3,2\n2,1,\n"),
        ("v.csv", "participant,third,first,second\nx,c,a,b\ny,NA,a,c\nz,c,b,a\n"),
        ("v.csv", ",a,b,c,count\n0,1,2,3,1\n1,1,3,2,1\n2,2,1,3,1\n"),
        ("v.csv", "Winner,Loser,count\na,b,2\nb,a,1\na,c,3\nb,c,2\nc,B,1\n"),
    ],
)
def test_every_layout_gives_the_same_counts(name, text):
    Path(name).write_text(text, "utf-8")
    assert read_preferences(name).wins.tolist() == WINS


def test_rows_of_numbers_are_read_as_the_user_says():
    Path("v.csv").write_text("2,3,1\n2,3,1\n")
    assert read_preferences("v.csv", layout="orders").cost(["2", "3", "1"]) == 0
    assert read_preferences("v.csv", layout="ranks").cost(["3", "1", "2"]) == 0


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("v.toc", "1: 1,2\n2: 1,{2,1}\n", "line 2: the item 1 is ranked twice"),
        ("v.soc", "# x\n1: 1,2\n1: 1 2\n", "line 3: '1: 1 2' is no ballot"),
        ("v.toi", "1: 1,{2,3\n", "line 1"),
        ("v.soi", "# NUMBER ALTERNATIVES: 2\n1: 1,3\n", "line 2: 3 is none of the 2 items"),
        ("v.csv", "1st,2nd\na,b\nb,B\n", "line 3: the item 'b' is ranked twice"),
        ("v.csv", "a,b,c\n1,2,3\n2,x,1\n", "column 'b', row 3 holds 'x'"),
        ("v.csv", "a,b,c\n1,2,0\n2,1,0\n", "column 'c', row 2 is no place"),
        ("v.csv", "a,b\n1st,2nd\n2nd,1st\n", "one place as a number"),
        ("v.csv", "voter,item,rank\n1,1,2\n1,2,1\n", "one for each voter"),
        ("v.csv", "winner,loser\na,b\nc,c\n", "row 3 is also the winner"),
        ("v.csv", "1,2,3\n2,3,1\n", "--layout orders or --layout ranks"),
    ],
)
def test_a_bad_line_is_named_and_nothing_is_written(name, text, message, capsys):
    Path(name).write_text(text)
    assert main(["rank", name]) == 2
    assert message in capsys.readouterr().err
    assert not Path("runs").exists()


def test_the_command_prints_the_consensus_and_draws_the_path(capsys):
    Path("v.soc").write_text("# ALTERNATIVE NAME 3: tea\n2: 3,1,2\n1: 1,3,2\n")
    assert main(["rank", "v.soc", "--json", "--shape", "2", "1", "--out", "o"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert (result["order"], result["cost"], result["gap"]) == ([3, 1, 2], 1, 0)
    assert result["chosen"] == {"buckets": [[1, 3], [2]], "distortion": 0, "dimension": 1, "gap": 0}
    assert Path("o/buckets.csv").read_text().splitlines()[2:] == ["2,1,0.0", "1,5,0.0"]
    assert main(["rank", "v.soc"]) == 0
    assert "1. 3 (tea)" in capsys.readouterr().out
