"""How the command uses the GPU, as gpusim's profile shows it."""

import json
import os

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

pytestmark = pytest.mark.skipif(
    "gpusim" not in os.environ.get("LD_PRELOAD", ""), reason="it needs gpusim"
)
BATCH = 1 << 18


def save(name, keys, group_rows=BATCH):
    """As Parquet, which the GPU decodes, and as Arrow, of which it sees only the keys."""
    times = np.random.default_rng(2).integers(0, 2**30, len(keys))
    rows = pa.table({"k": keys, "t": times, name: np.arange(len(keys))})
    pq.write_table(rows, f"{name}.parquet", row_group_size=group_rows)
    with pa.ipc.new_file(f"{name}.arrow", rows.schema) as file:
        file.write_table(rows, group_rows)


def profiled(tenon, line, device="gpu", **settings):
    """Also expects the CPU's rows."""
    line = line.split() if isinstance(line, str) else line
    env = os.environ | {"GPUSIM_PROFILE": "profile", "GPUSIM_RACES": "0"} | settings
    tenon([*line, "--threads", "2", "--device", device, "-o", "gpu.parquet"], env=env)
    tenon([*line, "--device", "cpu", "-o", "cpu.parquet"])
    gpu, cpu = (pq.read_table(f"{name}.parquet") for name in ("gpu", "cpu"))
    order = [(name, "ascending") for name in cpu.column_names]
    assert gpu.sort_by(order).equals(cpu.sort_by(order))
    profile = json.loads((tenon.folder / "profile").read_text().splitlines()[-1])
    assert profile["pageable_bytes"] == profile["leaked_bytes"] == 0
    assert (
        profile["spinning_syncs"] == 0 or "GPUSIM_MEMORY" in settings
    )  # after a failed allocation
    return profile


def launches(profile, kernel):
    return sum(one["launches"] for one in profile["kernels"] if kernel in one["name"])


@pytest.mark.parametrize(
    ("line", "copies"), [("join", 1), ("join --how left", 1), ("join", 2), ("asof --time t", 2)]
)
def test_a_batch_waits_once(tenon, line, copies):
    save("r", np.arange(1000) // copies * copies)
    waits = []
    for batches in 1, 3:
        save("l", np.random.default_rng(1).integers(0, 1000, 70_000 * batches), 70_000)
        profile = profiled(tenon, f"{line} l.arrow r.arrow --on k")
        assert launches(profile, "pad_tiles") == batches
        waits.append(profile["syncs"] - batches)
        assert (launches(profile, "expand_tiles") > 0) == (copies > 1)
    assert waits[0] == waits[1]


def test_short_files_fill_one_batch_as_long_as_the_index(tenon):
    random = np.random.default_rng(1)
    save("r", random.integers(0, 400_000, BATCH + 1000))
    save("l", random.integers(0, 400_000, BATCH + 100_000))
    tenon(["sql", "SELECT * FROM 'l.arrow'", "--part-rows=20000", "--format=arrow", "-o", "parts/"])
    assert launches(profiled(tenon, "join parts r.arrow --on k"), "look_up_ranges") == 1


def test_operators_share_the_pool_the_streams_and_the_pinned_buffers(tenon):
    save("l", np.arange(5000))

    def chain(joins):
        tables = " ".join(f"JOIN 'l.arrow' t{i} ON t{i}.k = a.k" for i in range(joins))
        return profiled(tenon, ["sql", f"SELECT a.l FROM 'l.arrow' a {tables}"])

    one, six = chain(1), chain(6)
    assert six["launches"] == 6 * one["launches"]
    assert six["pools"] == 1 and six["streams"] <= 2
    assert six["pinned_bytes"] <= 2 * one["pinned_bytes"]
    # A chain holds all its indexes at once. What it takes to build and probe them is shared.
    index_bytes = 8 * 5001
    assert six["pool_growth_bytes"] <= one["pool_growth_bytes"] + 5 * index_bytes


@pytest.mark.parametrize("line", ["join l.parquet l.parquet --on k", "graph jaccard l.parquet"])
def test_a_gpu_is_picked_by_its_number(tenon, line):
    save("l", np.arange(100) // 2)
    assert profiled(tenon, line, "gpu:2", GPUSIM_DEVICES="3")["device_mask"] == 4
    for devices in "0", "2":
        env = os.environ | {"GPUSIM_DEVICES": devices}
        assert b"there is no gpu:2" in tenon(f"{line} --device gpu:2", 1, env=env).stderr


@pytest.mark.parametrize(
    "line", ["join l.parquet r.parquet --on k", "cross-group r.parquet --on k"]
)
def test_only_the_files_bytes_cross_the_bus(tenon, line):
    random = np.random.default_rng(1)
    save("l", random.integers(0, 30_000, 60_000), 25_000)
    save("r", random.integers(0, 20_000, 30_000))
    profile = profiled(tenon, line)
    read = sum(os.path.getsize(word) for word in line.split() if word.endswith(".parquet"))
    written = os.path.getsize("gpu.parquet")
    assert read * 0.95 < profile["to_device_bytes"] < read * 1.1
    assert written * 0.95 < profile["to_host_bytes"] < written * 1.1 + 7 * 16384  # samples
    assert written < os.path.getsize("cpu.parquet") * 1.1


def test_files_larger_than_the_device_say_what_the_host_did(tenon):
    save("l", np.arange(150_000) % 1000)
    save("r", np.arange(1000))
    line = "join l.parquet r.parquet --on k"
    profiled(tenon, line, GPUSIM_MEMORY="4M")
    env = os.environ | {"GPUSIM_MEMORY": "4M"}
    done = tenon(f"{line} --device gpu --count", env=env)
    assert done.stdout == b"150000\n" and done.stderr == b""
    done = tenon(f"{line} --device gpu -o out.arrow", env=env)
    assert b"l.parquet: its row groups are too large for the GPU" in done.stderr


def test_the_plan_says_where_columns_are_decoded_and_encoded(tenon):
    pq.write_table(pa.table({"k": [1], "tags": [[1]]}), "l.parquet")
    plan = tenon("join l.parquet a.csv --on k --device gpu -o out.parquet --explain").stdout
    assert b"decode   l.parquet on the GPU; on the host: tags (it is nested)\n" in plan
    assert b"encode   Parquet on the GPU; on the host: tags (it is list<" in plan
    plan = tenon(["sql", "EXPLAIN SELECT * FROM 'l.parquet'", "--device", "gpu"]).stdout
    assert b"decodes on the GPU; on the host: tags (it is nested)" in plan


def test_failed_pinning_is_not_a_full_device(tenon):
    save("l", np.arange(1000))
    for nth in "123":
        env = os.environ | {"GPUSIM_FAIL_PIN": nth}
        done = tenon("join l.parquet l.parquet --on k --device gpu -o out.parquet", 1, env=env)
        assert b"the host could not pin" in done.stderr
        assert not os.path.exists("out.parquet")


def test_only_groups_leave_the_device(tenon):
    rng = np.random.default_rng(1)
    cents = pa.array(rng.integers(-9999, 9999, 30_000), mask=rng.random(30_000) < 0.1)
    price = cents.cast(pa.decimal128(19, 0)).cast(pa.decimal128(9, 2))
    words = rng.choice(["", "tea", "a longer word"], 30_000)
    pq.write_table(pa.table({"k": np.arange(30_000) % 50, "p": price, "w": words}), "l.parquet")
    save("r", np.arange(40))
    query = """SELECT w, count(*) n, count(p) known, sum(p * (1 - p) + r) s, avg(p) a, min(p) lo,
                      max(r / 4) hi, sum(CASE WHEN w = 'tea' THEN r END) c
               FROM 'l.parquet' JOIN 'r.parquet' USING (k)
               WHERE p + r > 5 OR p IS NULL GROUP BY w"""
    profile = profiled(tenon, ["sql", query])
    assert profile["to_host_bytes"] < 8000
    plan = tenon(["sql", query, "--device", "gpu", "--explain"]).stdout
    assert plan.count(b"on the GPU, if its rows are") >= 2


def test_the_host_takes_over_from_numbers_past_64_bits(tenon):
    save("l", np.arange(100))
    query = "SELECT sum(k * 12345678901234567890123) AS s FROM 'l.parquet'"
    done = tenon(["sql", query, "--device", "gpu"])
    assert done.stdout == b"s\n%d\n" % (4950 * 12345678901234567890123)
    assert b"too large for the GPU, so the host computes those rows" in done.stderr
