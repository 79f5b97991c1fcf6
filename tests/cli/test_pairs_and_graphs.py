"""The examples of docs/cross-group.md and docs/graphs.md, and wrong calls."""

import pytest


def rows(done):
    header, *lines = done.stdout.decode().splitlines()
    return [header, *sorted(lines)]


def test_cross_group(tenon):
    tenon.put("baskets.csv", "order,item\n1,tea\n1,jam\n1,milk\n2,tea\n")
    line = "cross-group baskets.csv --on order --sort-by item"
    assert rows(tenon(line)) == ["order,item_a,item_b", "1,jam,milk", "1,jam,tea", "1,milk,tea"]
    assert tenon(f"{line} --pairs all --hint uniform --count").stdout == b"10\n"


def test_graphs(tenon):
    tenon.put("friends.txt", "1 2\n2 3\n3 1\n3 4\n4 4\n2 1\n")
    done = tenon("graph triangles friends.txt --directed")
    assert rows(done) == ["a,b,c,edges", f"1,2,3,{0b110110}"]
    assert b"1 loop and 1 repeated edge" in done.stderr
    similar = rows(tenon("graph jaccard friends.txt --min-score 0.5"))
    assert similar == ["a,b,shared,total,score", "1,4,1,2,0.5", "2,4,1,2,0.5"]
    tenon.put("wrote.csv", "paper,author\n7,1\n7,2\n")
    line = "graph project wrote.csv --target paper --full --top-vertices a.csv"
    assert rows(tenon(line)) == ["a,b,via,a_v,b_v", "1,2,7,x,y", "2,1,7,y,x"]


@pytest.mark.parametrize(
    ("line", "word"),
    [
        ("graph", "tenon graph --help"),
        ("graph jaccard a.csv --top-k 0", "--top-k"),
        ("graph jaccard a.csv --min-score high", "high"),
        ("graph triangles a.csv --mirror", "tenon graph triangles --help"),
        ("graph project a.csv --top-vertices a.csv", "--full"),
        ("cross-group a.csv --on k=id", "one input"),
    ],
)
def test_wrong_calls(tenon, line, word):
    assert word in tenon(line, status=2).stderr.decode()
