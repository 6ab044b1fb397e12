"""Horizontal bar charts."""

from html import escape

from markdown import number

WIDTH, BARS_START, LONGEST_BAR, LINE = 760, 230, 450, 21
OUR_COLOUR, PEER_COLOUR = "#0b66c3", "#a9b1ba"


def text(x, y, content, style=""):
    return f'<text x="{x:.0f}" y="{y}" {style}>{escape(content)}</text>'


def bar_chart(title, unit, ours, panels):
    """`panels` maps a heading to labelled values. Returns None if nothing was measured."""
    parts = [
        text(20, 30, title, 'font-size="18" font-weight="bold"'),
        text(20, 50, f"{unit}. Shorter is better; each group has its own scale.", 'fill="#57606a"'),
    ]
    top = y = 60
    for heading, values in panels.items():
        bars = {label: value for label, value in values.items() if value is not None}
        if not bars:
            continue
        y += LINE + 6
        parts.append(text(20, y, heading, 'font-weight="bold"'))
        longest = max(*bars.values(), 1e-9)
        for label, value in bars.items():
            y += LINE
            length = max(1, LONGEST_BAR * value / longest)
            colour = OUR_COLOUR if label in ours else PEER_COLOUR
            parts += [
                text(BARS_START - 8, y, label, 'text-anchor="end"'),
                f'<rect x="{BARS_START}" y="{y - 12}" width="{length:.1f}" height="15" '
                f'fill="{colour}"/>',
                text(BARS_START + length + 6, y, number(value)),
            ]
    if y == top:
        return None
    height = y + LINE
    return "\n".join([
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" '
        f'viewBox="0 0 {WIDTH} {height}" font-family="sans-serif" font-size="13" fill="#1f2328">',
        f"<title>{escape(title)}</title>",
        '<rect width="100%" height="100%" fill="white"/>',
        *parts,
        "</svg>\n",
    ])
