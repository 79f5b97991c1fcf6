"""asof, band and udj from outside."""

import random
import subprocess

import pytest


@pytest.mark.parametrize(
    ("line", "partners"),
    [
        ("asof", "b"),
        ("asof --strict", "a"),
        ("asof --strict --direction nearest", "c"),
        ("asof --strict --tolerance 1h29m59s --how inner", ""),
        ("band --window 1.5h --keep-order", "abc"),
        ("band --before=-1ms --after 1d", "c"),
    ],
)
def test_time_options(tenon, line, partners):
    tenon.put("l.csv", "at\n2024-01-01 12:00:00\n")
    tenon.put("r.csv", "t,v\n2024-01-01 10:30:00,a\n2024-01-01 12:00:00,b\n2024-01-01 12:01:00,c\n")
    rows = tenon(f"{line} l.csv r.csv --time at=t --select v").stdout.decode().split()
    assert rows == ["v", *partners]


@pytest.mark.parametrize("distance", ["5x", "h", "1h30", "nan", "1s"])
def test_a_wrong_distance(tenon, distance):
    assert b"unit" in tenon(f"band a.csv a.csv --time k --window {distance}", 2).stderr


@pytest.mark.parametrize("function", ["nearest_payment --sort-by time", "nearest_payment_scan"])
def test_the_example_plugin_agrees_with_asof(tenon, examples, function):
    rng = random.Random(1)

    def rows(count, name):
        return f"user,time,{name}\n" + "".join(
            f"u{rng.randrange(90)},{rng.choice(['', *range(40)])},{name}{i}\n" for i in range(count)
        )

    tenon.put("pay.csv", rows(300, "card"))
    tenon.put("log.csv", rows(900, "click"))
    nearest = tenon("asof log.csv pay.csv --on user --time time --direction nearest").stdout
    wanted = []
    for line in nearest.decode().splitlines()[1:]:
        user, time, click, _, card = line.split(",")
        wanted.append(f'{user},{time},"{click}, pay {card}"' if card else f"{user},{time},{click}")
    plugin = examples / "libtenon_examples.so"
    got = tenon(f"udj pay.csv log.csv --on user --plugin {plugin} --function {function}").stdout
    assert sorted(got.decode().splitlines()) == sorted(["user,time,click", *wanted])


def test_a_plugin_that_cannot_be_used(tenon):
    tenon.put("future.c", "const unsigned tenon_udj_f[16] = {99};\n")
    subprocess.check_call(["cc", "-shared", "-fPIC", "future.c", "-o", "future.so"])
    line = "udj a.csv a.csv --on k --plugin"
    assert b"absent.so" in tenon(f"{line} absent.so --function f", 1).stderr
    assert b"no function 'g'" in tenon(f"{line} future.so --function g", 2).stderr
    assert b"version 99" in tenon(f"{line} future.so --function f", 1).stderr
