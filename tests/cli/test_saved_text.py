"""Text as people and spreadsheets save it."""

import bz2
import datetime as dt
import gzip

import pytest

CLEAN = 'k,name,price\n1,"Zoë, €",1.5\n2,"two\nlines",\n'
SAVED = {
    "bom": b"\xef\xbb\xbf" + CLEAN.encode(),
    "crlf": CLEAN.replace("\n", "\r\n").replace("two\r", "two"),
    "semicolons": 'k;name;price\n1;Zoë, €;1,5\n2;"two\nlines";\n',
    "hint": 'sep=|\nk|name|price\n1|Zoë, €|1.5\n2|"two\nlines"|\n',
    "tabs": 'k\tname\tprice\n1\tZoë, €\t1.5\n2\t"two\nlines"\tNA',
    "title": "Sales of May\n\n" + CLEAN,
    "blank lines": "\n" + CLEAN.replace("1.5\n", "1.5\n\n") + "\n\n",
    "empty columns": 'k,name,price,,\n1,"Zoë, €",1.5,,\n2,"two\nlines",,,\n',
    "title with no gap": "Sales of May\n" + CLEAN,
    "padded title": "Sales,,\nMay,,\n,,\n" + CLEAN,
    "titles of two cells": '"Source","Shops"\n\n"Updated","2024-06-01"\n\n' + CLEAN,
    "header again": CLEAN.replace("1.5\n", "1.5\n\ufeffk,name,price\n"),
    "not available": CLEAN.replace('",\n', '",#N/A\n'),
    "typed": 'k, name, price\n1, "Zoë, €", 1.5\n2, "two\nlines", \n',
    "old mac": CLEAN.replace("\n", "\r").replace("two\r", "two\n"),
    "windows": CLEAN.encode("cp1252"),
    "utf-16": CLEAN.encode("utf-16"),
    "gzip": gzip.compress(CLEAN[:20].encode()) + gzip.compress(CLEAN[20:].encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("way", SAVED)
def test_it_reads_as_clean_text_does(tenon, way):
    tenon.put("t.csv", SAVED[way])
    assert tenon.read("t.csv").to_pylist() == [
        {"k": 1, "name": "Zoë, €", "price": 1.5},
        {"k": 2, "name": "two\nlines", "price": None},
    ]


MARCH_4 = dt.date(2024, 3, 4)


@pytest.mark.parametrize(
    ("values", "options", "first"),
    [
        ("04.03.2024", "", MARCH_4),
        ("2024/3/4", "", MARCH_4),
        ("4 Mar 2024|March 5, 2024", "", MARCH_4),
        ("04/03/2024|13/03/2024", "", MARCH_4),
        ("03/04/2024|03/13/2024", "", MARCH_4),
        ("03/04/2024", "", "03/04/2024"),
        ("04/03/24", "--date-order dmy", MARCH_4),
        ("3/4/2024 12:05 AM", "--date-order mdy", dt.datetime(2024, 3, 4, 0, 5)),
        ("1.234,5|2", "", 1234.5),
        ("1,234", "", "1,234"),
        ("1,234", "--decimal point", 1234),
        ("1,234", "--decimal comma", 1.234),
        ("-|2", "--null -", None),
        ("007", "--type v=int64", 7),
        ("7", "--type v=string", "7"),
        ("4.10", "--all-text --type k=int64", "4.10"),
        ("-$1,200.50|3 €", "--type v=double --decimal point", -1200.5),
        ("9:00:02|1:05 PM", "--type v=time", dt.time(9, 0, 2)),
        ("2024-03-04 00:00", "--type v=timestamptz", dt.datetime(2024, 3, 4, tzinfo=dt.UTC)),
    ],
)
def test_spellings(tenon, values, options, first):
    tenon.put("t.csv", "k;v\n" + "".join(f"1;{value}\n" for value in values.split("|")))
    assert tenon.read("t.csv", options)["v"][0].as_py() == first


def test_an_ambiguous_date_names_the_option(tenon):
    tenon.put("t.csv", "k\n01/02/2024\n")
    assert b"--date-order" in tenon("schema t.csv").stderr
    assert b"--date-order" in tenon("join t.csv d.csv --on k", 2).stderr.splitlines()[-1]
    assert tenon("join t.csv d.csv --on k --date-order mdy --count").stdout == b"1\n"


def test_a_json_field_of_several_kinds_is_text(tenon):
    tenon.put("t.jsonl", '{"k": 1, "v": 2}\n' * 99_999 + '{"k": 1, "v": "x"}\n{"k": 1, "v": [1]}')
    assert tenon.read("t.jsonl")["v"][-3:].to_pylist() == ["2", "x", "[1]"]


def test_json_numbers_that_are_not_finite(tenon):
    tenon.put("t.jsonl", '{"k": 1, "v": NaN}\n{"k": 1, "v": 2}\n{"k": 1, "v": -Infinity}')
    assert str(tenon.read("t.jsonl")["v"].to_pylist()) == "[nan, 2.0, -inf]"


REFUSED = {
    "empty.csv": ("", "is empty"),
    "long.csv": ("k,v\n1,2\n1,2,3\n", "line 3 has 3 fields"),
    "mixed.csv": ("k\né\n".encode() + b"\xff\n", "line 3 is not"),
    "book.csv": (b"PK\x03\x04abc", "workbook"),
    "cut.csv.gz": (gzip.compress(CLEAN.encode() * 99)[:-12], "cut.csv.gz"),
    "wide.csv": ("k," * 100_001 + "\n", "100,000 columns"),
    "deep.jsonl": ('{"k":' + "[" * 100_000 + "]" * 100_000 + "}", "100 deep"),
    "swallowed.tsv": ('k\tv\n1\t"Wait\n2\tuntil dawn."\n', "--quote none"),
    "after.csv": ('k,v\n1,"Go," she said\n', "line 2: text follows a closing quote"),
    "escaped.csv": ('k,v\n1,"a \\"big\\" one"\n', "--escape"),
    "cut16.csv": ("k\n1\n".encode("utf-16")[:-1], "cut short"),
    "twice.jsonl": ('{"k": 1}\n{"k": 1, "k": 2}', "line 2: an object has the field 'k' twice"),
    "open.jsonl": ('{"k": 1}\n{"k": [1', "line 2"),
    "word.jsonl": ('{"k": 1}\n\n{"k": yes}', "line 3"),
    "dense.mtx": ("%%MatrixMarket matrix array real general\n1 1\n5\n", "dense matrix"),
    "array.json": ('[{"k": 1}]', "one object a line"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_what_cannot_be_read_is_refused(tenon, name):
    text, words = REFUSED[name]
    tenon.put(name, text)
    (line,) = tenon(f"schema {name}", 1).stderr.decode().splitlines()
    assert words in line


@pytest.mark.parametrize("row", [0, 200_000])
def test_a_row_of_units_or_totals_is_reported(tenon, row):
    rows = [f"{i},{i}.5\n" for i in range(200_000)]
    rows.insert(row, "7,EUR\n")
    tenon.put("t.csv", "k,price\n" + "".join(rows))
    line = "join t.csv a.csv --on k -o out.parquet"
    assert tenon(line).stderr.count(b"'price' is text because of 'EUR'") == 1
    for settled in "--null EUR", "--type price=string":
        assert b"is text" not in tenon(f"{line} {settled}").stderr
