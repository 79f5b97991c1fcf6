"""Cuts a key that would give one task too many rows into cells, which go to different tasks.

Hot keys are found by sampling. Any choice of them gives the same rows. A row's cell follows from
its values alone, so a task that is run again sends it to the same place.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

from pyspark.sql import Column
from pyspark.sql import functions as sf

from tenon.spark._shuffle import BUCKET, CELL, Side

MOST_HOT_KEYS = 100
MOST_CELLS = 256
MOST_BLOCKS = 22  # which give 253 cells

MARK = "_tenon_mark"
JOIN_MARKS = ["_tenon_left", "_tenon_right"]
# A row of a join may give pairs, stand alone, both or neither.
PAIRS = 1
ALONE = 2


def sampled_sizes(side: Side, task_rows: int) -> dict[int, float]:
    """About how many rows the largest buckets have. One with sqrt(task_rows) is seen 30 times."""
    share = min(1.0, 30 / math.sqrt(task_rows))
    counts = side.frame.select(BUCKET).sample(share, seed=1).groupBy(BUCKET).count()
    largest = counts.orderBy(sf.desc("count"), BUCKET).limit(MOST_HOT_KEYS)
    return {bucket: count / share for bucket, count in largest.collect()}


def _by_bucket(numbers: Mapping[int, int]) -> Column:
    """Null for any other bucket."""
    entries = [sf.lit(one).cast("long") for entry in numbers.items() for one in entry]
    return (
        sf.try_element_at(sf.create_map(*entries), sf.col(BUCKET))
        if entries
        else sf.lit(None).cast("long")
    )


def _share(side: Side, shares: Column) -> Column:
    fields = side.frame.schema.fields[: len(side.names)]
    unhashable = ("map<", "variant")
    values = [
        one.name
        for one in fields
        if not any(word in one.dataType.simpleString() for word in unhashable)
    ]
    return sf.pmod(sf.xxhash64(*values), shares)


class JoinCut(NamedTuple):
    """For each side, the buckets that it is dealt out for, and into how many cells."""

    cells: list[dict[int, int]]

    @staticmethod
    def of(sides: list[Side], task_rows: int, left_only: bool) -> "JoinCut":
        sizes = [sampled_sizes(side, task_rows) for side in sides]
        cells: list[dict[int, int]] = [{}, {}]
        for bucket in sizes[0].keys() | sizes[1].keys():
            left, right = (max(size.get(bucket, 1), 1) for size in sizes)
            wanted = math.ceil((left if left_only else left * right) / task_rows)
            if wanted > 1:
                cells[0 if left_only or left >= right else 1][bucket] = min(wanted, MOST_CELLS)
        return JoinCut(cells)

    def apply(self, side: Side, index: int, keys: list[str], kept: list[bool]) -> Side:
        """One side of a hot key is dealt out, and the other is copied to every cell.

        No cell can tell that a copied row has no partner. So where such rows are `kept`, they also
        go to cell -1, with one witness for each key of the side that was dealt.
        """
        dealt, copied = _by_bucket(self.cells[index]), _by_bucket(self.cells[1 - index])
        own_cell = sf.array(sf.coalesce(_share(side, dealt), sf.lit(0)))
        every_cell = sf.sequence(sf.lit(-1 if kept[index] else 0).cast("long"), copied - 1)
        rows = side.with_columns({CELL: sf.explode(sf.coalesce(every_cell, own_cell))})
        mark = (
            sf.when(copied.isNull(), PAIRS | ALONE).when(sf.col(CELL) < 0, ALONE).otherwise(PAIRS)
        )
        rows = rows.with_columns({JOIN_MARKS[index]: mark})
        if not (kept[1 - index] and self.cells[index]):
            return rows
        witnesses = (
            side.frame.where(dealt.isNotNull())
            .select(BUCKET, *{side.field(key).name for key in keys})
            .distinct()
            .withColumns({CELL: sf.lit(-1).cast("long"), JOIN_MARKS[index]: sf.lit(0)})
        )
        return Side(rows.frame.unionByName(witnesses, allowMissingColumns=True), rows.names)


def is_result(left_mark: Column, right_mark: Column) -> Column:
    """Of a joined row, in which an absent side's mark is null."""
    alone = sf.coalesce(left_mark, right_mark).bitwiseAND(ALONE)
    return sf.coalesce(left_mark.bitwiseAND(right_mark).bitwiseAND(PAIRS), alone) != 0


def blocks_for(side: Side, task_rows: int) -> dict[int, int]:
    """For pairs within a group: into how many blocks each hot bucket is cut."""
    sizes = sampled_sizes(side, task_rows)
    wanted = {bucket: math.ceil(size / math.sqrt(2 * task_rows)) for bucket, size in sizes.items()}
    return {bucket: min(2 * count, MOST_BLOCKS) for bucket, count in wanted.items() if count > 1}


def in_blocks(side: Side, blocks: Mapping[int, int]) -> Side:
    """Each two blocks have a cell. A row is marked with its block, and goes to all its cells."""
    count = sf.coalesce(_by_bucket(blocks), sf.lit(1))
    rows = side.with_columns({MARK: _share(side, count)})
    own = sf.col(MARK)
    cells = sf.transform(
        sf.sequence(sf.lit(0).cast("long"), count - 1),
        lambda other: sf.least(own, other) * MOST_BLOCKS + sf.greatest(own, other),
    )
    return rows.with_columns({CELL: sf.explode(cells)})


def is_own_pair(cell: Column, first_mark: Column, second_mark: Column) -> Column:
    return cell == sf.least(first_mark, second_mark) * MOST_BLOCKS + sf.greatest(
        first_mark, second_mark
    )
