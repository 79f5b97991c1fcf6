"""tenon's joins on Spark DataFrames. Spark shuffles by key; tenon joins each partition."""

from tenon.spark._operators import asof, band, cross_group, diff, join, overlap, udj

__all__ = ["asof", "band", "cross_group", "diff", "join", "overlap", "udj"]
