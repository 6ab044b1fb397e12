"""Markdown tables, and the verdict on a target."""

from dataclasses import dataclass


def number(value):
    if value is None:
        return "skipped"
    if abs(value) >= 100 or value == int(value):
        return f"{value:,.0f}"
    return f"{value:.1f}" if abs(value) >= 10 else f"{value:.2f}"


def table(title, note, header, rows):
    """A section. A table that holds no measurement is left out."""
    rows = [row for row in rows if row]
    if not any(isinstance(cell, (int, float)) for row in rows for cell in row):
        return ""
    cells = [[c if isinstance(c, str) else number(c) for c in row] for row in rows]
    lines = ["| " + " | ".join(line) + " |" for line in [header, ["---"] * len(header), *cells]]
    return f"## {title}\n\n{note}\n\n" + "\n".join(lines) + "\n\n"


@dataclass
class Row:
    """Our cost beside a peer's. Lower is better, so a ratio above 1 is a win."""

    work: str
    ours: float | None
    peer_name: str = ""
    peer: float | None = None
    ratio: float | None = None  # The target as the least that peer / ours may be.
    at_most: float | None = None  # The target as a limit on ours.

    def cells(self):
        if self.ours is None:
            return None
        peer = f"{self.peer_name}: {number(self.peer)}" if self.peer_name else ""
        comparable = self.peer is not None and self.peer > 0 and self.ours > 0
        ratio = f"{self.peer / self.ours:.2f}x" if comparable else ""
        return [self.work, self.ours, peer, ratio, self.target(), self.verdict()]

    def target(self):
        if self.at_most is not None:
            return f"at most {number(self.at_most)}"
        return "" if self.ratio is None else f"{self.ratio:.3g}x"

    def verdict(self):
        if self.ours < 0:
            return "lost in the noise"
        if self.at_most is not None:
            return "met" if self.ours <= self.at_most else "**missed**"
        if self.peer is None:
            return "" if self.ratio is None else "skipped"
        if self.ratio is not None:
            return "met" if self.ours * self.ratio <= self.peer else "**missed**"
        return "we lose" if self.ours > self.peer else ""


def comparison(title, note, rows):
    header = ["Work", "Ours", "Peer", "Ratio", "Target", "Result"]
    return table(title, note, header, [row.cells() for row in rows])
