#!/usr/bin/env python3
"""Redraws docs/speed.svg from the ratios in docs/benchmarks.md."""

import re
from pathlib import Path

DOCS = Path(__file__).resolve().parent.parent / "docs"
LEFT, ROW, PER_TIME = 90, 22, 50


def main() -> None:
    page = (DOCS / "benchmarks.md").read_text()
    table = page[page.index("(speed.svg)") :].split("\n## ")[0]  # later tables have ratios too
    races = re.findall(
        r"^\| `(\w+)` \|.* \| ([\d.]+)\N{MULTIPLICATION SIGN} \| \d+ MB", table, re.M
    )
    width = LEFT + PER_TIME * max(float(ratio) for _, ratio in races) + 60
    height = ROW * (len(races) + 2)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0f}" height="{height}"'
        ' font-family="sans-serif" font-size="13">',
        '<rect width="100%" height="100%" fill="white"/>',
        f'<text x="{LEFT}" y="18">Times as fast as the fastest peer (the line), on 2 cores</text>',
    ]
    for row, (name, ratio) in enumerate(races, 2):
        y, length = ROW * row, PER_TIME * float(ratio)
        parts += [
            f'<text x="{LEFT - 8}" y="{y}" text-anchor="end">{name}</text>',
            f'<rect x="{LEFT}" y="{y - 13}" width="{length:.0f}" height="16" fill="#3b7dbd"/>',
            f'<text x="{LEFT + length + 6:.0f}" y="{y}">{ratio}</text>',
        ]
    parts.append(f'<path d="M{LEFT + PER_TIME} {ROW + 4}V{height - 12}" stroke="black"/></svg>')
    (DOCS / "speed.svg").write_text("\n".join(parts) + "\n")


if __name__ == "__main__":
    main()
