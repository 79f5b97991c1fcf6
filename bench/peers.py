#!/usr/bin/env python3
"""Races the tenon command against DuckDB, Polars, SciPy and NetworKit, and prints the ratios.

Every run is a fresh process, and the tools take turns. tenon is timed from outside, start-up
included; a peer times its query alone, after its import. Each result is checked against the others.
"""

import argparse
import json
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path

HERE = Path(__file__).resolve().parent


@dataclass(frozen=True)
class Race:
    name: str
    workload: str
    arguments: str
    """tenon's, with the inputs left out; for h2o, the right table, the key and the kind."""
    peers: tuple[str, ...] = ("duckdb", "polars", "polars-in-memory")

    @property
    def count_only(self) -> bool:
        return "--count" in self.arguments or self.workload == "h2o"


POLARS = ("polars", "polars-in-memory")
WINDOW = "band --on k --time t --after 0s --agg 'count(*) n, avg(bid) mean, max(bid) high'"
RACES = [
    Race("dense", "dense", "join --on k"),
    Race("string", "string", "join --on k"),
    Race("random", "random", "join --on k"),
    Race("csv", "csv", "join --on k"),
    Race("jsonl", "jsonl", "join --on k"),
    Race("count", "random", "join --on k --count"),
    Race("backward", "timed", "asof --on k --time t"),
    Race("nearest", "timed", "asof --on k --time t --direction nearest", POLARS),
    Race("band", "timed", "band --on k --time t --window 2s"),
    Race("window", "quotes", f"{WINDOW} --before 200s"),
    Race("wide", "quotes", f"{WINDOW} --before 20000s"),
    Race("overlap", "intervals", "overlap --on chrom --span start,end", ("duckdb", "polars-bio")),
    Race("plugin", "payments", "udj --on k --sort-by t --function nearest_payment", POLARS),
    Race("pairs", "zipf", "cross-group --on k"),
    Race("jaccard", "rmat14", "graph jaccard", ("scipy",)),
    Race("triangles", "rmat16", "graph triangles --count", ("scipy", "networkit")),
    Race("tpcds", "tpcds", "sql", ("duckdb",)),
    Race("q1", "h2o", "small id1 inner"),
    Race("q2", "h2o", "medium id2 inner"),
    Race("q3", "h2o", "medium id2 left"),
    Race("q4", "h2o", "medium id5 inner"),
    Race("q5", "h2o", "big id3 inner"),
]


@dataclass
class Score:
    seconds: list[float] = field(default_factory=list)
    peak_bytes: int = 0
    file_bytes: int = 0
    answer: str = ""

    @property
    def median(self) -> float:
        return statistics.median(self.seconds)


def run(argv: list[str], threads: int) -> tuple[str, float, int]:
    """Returns the output, the seconds taken and the peak resident bytes.

    A child's peak starts at its parent's, which is why this process imports nothing large.
    """
    start = time.perf_counter()
    environment = os.environ | {"POLARS_MAX_THREADS": str(threads)}
    with subprocess.Popen(argv, stdout=subprocess.PIPE, text=True, env=environment) as child:
        assert child.stdout
        output = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"failed: {' '.join(argv)}")
    return output.strip(), time.perf_counter() - start, usage.ru_maxrss * 1024


def helper(*arguments: object) -> list[str]:
    return [sys.executable, str(HERE / "workloads.py"), *map(str, arguments)]


def tenon_argv(command: Path, race: Race, folder: Path) -> list[str]:
    argv = [str(command), *shlex.split(race.arguments), *map(str, sorted(folder.glob("[lr]*t.*")))]
    argv += [] if race.count_only else ["-o", str(folder / "out.parquet")]
    if race.workload == "tpcds":
        argv += ["-f", str(HERE / "tpcds-q3.sql")]
        argv += [f"--table={path.stem}={path}" for path in folder.glob("*.parquet")]
    if "udj" in argv:
        argv += ["--plugin", str(command.parent / "examples/libtenon_examples.so")]
    return argv


def run_tool(
    tool: str, race: Race, folder: Path, options: argparse.Namespace, score: Score
) -> None:
    out = folder / "out.parquet"
    if race.workload == "h2o":
        right, *question = race.arguments.split()
        argv = [f"{folder}/x.arrow", f"{folder}/{right}.arrow", *question, str(options.threads)]
        ours = [str(options.command.parent / "bench/tenon_h2o"), *argv, options.device]
        output, _, peak = run(
            ours if tool == "tenon" else helper("h2o", *argv, tool), options.threads
        )
        answer, seconds = json.loads(output)
    elif tool == "tenon":
        argv = tenon_argv(options.command, race, folder)
        argv += ["--device", options.device, "--threads", str(options.threads)]
        answer, seconds, peak = run(argv, options.threads)
    else:
        query = helper("race", folder, race.name, tool, options.threads)
        if tool == "polars-bio":
            query = [
                options.polars_bio,
                str(HERE / "polars_bio_race.py"),
                str(folder),
                str(options.threads),
            ]
        output, _, peak = run(query, options.threads)
        answer, seconds = json.loads(output)
    score.seconds.append(seconds)
    score.peak_bytes = max(score.peak_bytes, peak)
    if race.count_only:
        score.answer = answer
        return
    score.file_bytes = out.stat().st_size
    score.answer = score.answer or run(helper("digest", folder), options.threads)[0]
    out.unlink()


def report(race: Race, scores: dict[str, Score]) -> None:
    if len({score.answer for score in scores.values()}) != 1:
        sys.exit(f"{race.name}: the answers differ: { {t: s.answer for t, s in scores.items()} }")
    print(f"\n{race.name}: tenon {race.arguments}")
    for tool, score in scores.items():
        size = f"  file {score.file_bytes / 1e6:4.0f} MB" if score.file_bytes else ""
        print(
            f"  {tool:17} {score.median:6.2f} s ({min(score.seconds):.2f}-{max(score.seconds):.2f})"
            f"  peak {score.peak_bytes / 1e6:5.0f} MB{size}"
        )
    ours = scores["tenon"]
    peers = [tool for tool in scores if tool != "tenon"]
    fastest = min(peers, key=lambda peer: scores[peer].median)
    summary = f"  tenon is {scores[fastest].median / ours.median:.2f}x as fast as {fastest}"
    turns = [
        theirs / own for theirs, own in zip(scores[fastest].seconds, ours.seconds, strict=True)
    ]
    summary += f" ({min(turns):.2f}-{max(turns):.2f} turn by turn)"
    if ours.file_bytes:
        smallest = min(scores[peer].file_bytes for peer in peers)
        summary += f"; its file is {ours.file_bytes / smallest:.2f}x the peers' smallest"
    print(summary, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("races", nargs="*", help=" ".join(race.name for race in RACES))
    parser.add_argument("--command", type=Path, default=HERE.parent / "build/tenon")
    parser.add_argument("--device", default="cpu", choices=["cpu", "gpu", "auto"])
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--repeats", type=int, default=5, help="the median is reported")
    parser.add_argument("--scale", type=float, default=1, help="of the inputs' rows")
    parser.add_argument("--polars-bio", metavar="PYTHON", help="one that has it; else it sits out")
    options = parser.parse_args()
    if unknown := set(options.races) - {race.name for race in RACES}:
        parser.error(f"there is no race {', '.join(unknown)}")
    races = [race for race in RACES if not options.races or race.name in options.races]

    peers = (f"{name} {version(name)}" for name in ("DuckDB", "Polars", "SciPy", "NetworKit"))
    print(*peers, f"{options.threads} threads", sep=", ")
    for workload in dict.fromkeys(race.workload for race in races):
        with tempfile.TemporaryDirectory(prefix="tenon-peers-") as name:
            run(helper("make", name, workload, options.scale), options.threads)
            for race in (race for race in races if race.workload == workload):
                scores = {tool: Score() for tool in ["tenon", *race.peers]}
                if not options.polars_bio:
                    scores.pop("polars-bio", None)
                for _ in range(options.repeats):
                    for tool, score in scores.items():
                        run_tool(tool, race, Path(name), options, score)
                report(race, scores)


if __name__ == "__main__":
    main()
