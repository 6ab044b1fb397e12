"""Lists our figures in the folder NEW that are over a tenth higher than in the folder OLD.

A peer's code is the same on both sides, so the change in its figures is the machine's noise. They
are listed apart, for comparison.
"""

import re
import sys
from pathlib import Path

from results import Results

PEER = re.compile(r"steady|asio|libev|libuv|floor|bare|beast|watchdog|unordered|no_limit")

# More of these is better. Every other figure is a time, a size or a count of work.
RATES = re.compile(r"messages|per_second")


def changes(new, old):
    for name, figures in new.figures.items():
        for figure, after in figures.items():
            before = old.figures.get(name, {}).get(figure, 0)
            if before > 0 and after > 0:
                ratio = before / after if RATES.search(figure) else after / before
                yield ratio, f"{name} {figure}", before, after


def main(new, old):
    found = sorted(changes(Results(new), Results(old)), reverse=True)
    for title, of_peers in (("Ours", False), ("Peers", True)):
        rows = [row for row in found if bool(PEER.search(row[1])) == of_peers]
        worse = [row for row in rows if row[0] > 1.1]
        print(f"\n{title}: {len(worse)} of {len(rows)} figures are worse than at {old.name}")
        for ratio, name, before, after in worse:
            print(f"  {ratio:5.2f}x  {name}: {before:.4g} -> {after:.4g}")


if len(sys.argv) != 3:
    sys.exit(f"Usage: python3 test/bench/report/worse.py NEW OLD\n{__doc__}")
main(Path(sys.argv[1]), Path(sys.argv[2]))
