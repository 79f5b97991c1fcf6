"""The command's overlap, --agg, --k, --offsets, --where, --indicator, diff and --diagnose."""

import json
import shlex

import pytest


@pytest.fixture
def run(tenon):
    tenon.put("trades.csv", "sym,at,price\nA,2026-01-05 10:00:03,11\nB,2026-01-05 10:00:01,5\n")
    tenon.put(
        "quotes.csv",
        "sym,at,bid\nA,2026-01-05 10:00:00,9\nA,2026-01-05 10:00:02,12\nA,2026-01-05 10:00:07,8\n",
    )
    return lambda line, status=0: tenon(shlex.split(line), status)


def lines(done):
    return done.stdout.decode().split()


def test_overlap(tenon, run):
    tenon.put("ips.csv", "ip\n5\n10\n99\n")
    tenon.put("nets.csv", "lo,hi,net\n0,10,a\n8,,b\n7,3,c\n")
    line = "overlap ips.csv nets.csv --left-span ip --right-span lo,hi --keep-order --select ip,net"
    done = run(line)
    assert lines(done) == ["ip,net", "5,a", "10,b", "99,b"]
    assert b"(nets.csv) has 1 span that ends before it starts" in done.stderr
    assert lines(run(line + " --closed"))[2:4] == ["10,a", "10,b"]
    assert lines(run("overlap nets.csv nets.csv --span lo,hi --count")) == ["4"]
    assert b"--span, or --left-span" in run("overlap ips.csv nets.csv", 2).stderr


def test_closest_and_aggregates(run):
    both = "trades.csv quotes.csv --on sym --time at"
    assert lines(run(f"asof {both} --k 2 --select bid,rank")) == ["bid,rank", "12,1", "9,2", ","]
    assert lines(run(f"asof {both} --where 'bid < price' --select bid --how inner")) == ["bid", "9"]
    offsets = run(f"asof {both} --offsets=-2s,5s --how inner --select bid")
    assert lines(offsets) == ["bid", "9", "8"]
    agg = "--agg 'count(*) n, price - avg(bid) gap' --select sym,n,price=gap"
    assert lines(run(f"band {both} --window 3s {agg}")) == ["sym,n,price", "A,2,0.5", "B,0,"]
    assert b"--where: line 1, column 1" in run(f"asof {both} --where 'bib > 1'", 2).stderr
    assert b"empty" in run(f"asof {both} --where ''", 2).stderr


def test_diff(tenon, run):
    tenon.put("old.csv", "id,v,note\n1,1,a\n2,2,b\n")
    tenon.put("new.csv", "ID;v\n2;2,5\n3;3\n")
    done = run("diff old.csv new.csv --on id")
    assert lines(done) == [
        "_change,_columns,id,v,note,v_right",
        "removed,,1,1,a,",
        "changed,v,2,2,b,2.5",
        "added,,3,,,3.0",
    ]
    assert b"1 added, 1 removed, 1 changed ('v' in 1), 0 unchanged" in done.stderr
    assert b"(old.csv) has 'note'" in done.stderr


def test_diagnose(tenon, run):
    tenon.put("names.csv", 'k\nX\n"\x1b[2J"\n')
    tenon.put("others.csv", "k\nx\n")
    assert b"--diagnose" in run("join names.csv others.csv --on k").stderr
    assert run("join names.csv names.csv --on k").stderr == b""
    text = run("join names.csv others.csv --on k --diagnose").stdout
    assert b"With --normalize case, the keys of 1 more left row" in text
    assert b"\x1b" not in text
    report = json.loads(run("join names.csv others.csv --on k --diagnose=json").stdout)
    assert report["remedies"] == [{"option": "--normalize case", "more_rows": 1}]
    assert report["right"]["misses"] == [{"key": 'k = "x"', "left_rows": 0, "right_rows": 1}]
    timed = run("band trades.csv quotes.csv --time at --window 0s --diagnose").stdout
    assert b"gives 0 rows" in timed
    assert b"times from 2026-01-05 10:00:01" in timed
    run("join names.csv others.csv --on k --diagnose -o out.csv", 2)


def test_cross_group_calls_a_plugin(tenon, run, examples):
    plugin = f"--plugin {examples}/libtenon_examples.so"
    tenon.put("events.csv", "k,t,note\n1,2026-01-01,a\n1,2026-01-02,b\n1,2026-01-03,c\n")
    line = f"cross-group events.csv --on k {plugin} --function nearest_payment --select note"
    rows = run(line + " --where \"note_a < 'b'\"").stdout.decode().splitlines()
    assert sorted(rows) == ['"b, pay a"', '"c, pay a"', "note"]
    assert b"--function" in run(f"cross-group events.csv --on k {plugin}", 2).stderr
