"""Tables and plots that set many peers or settings side by side."""

from markdown import number, table
from svg import bar_chart
from targets import MILLION, SIZES, scale

PEERS = {
    "wheel_timer": "wheel_timer",
    "steady_timer": "steady_timer",
    "libuv": "libuv",
    "libev": "libev",
    "libevent": "libevent",
    "netty": "Netty",
    "jdk_executor": "ScheduledThreadPoolExecutor",
}
PHASES = {
    "arm": ("Arm", "CPU ns per operation"),
    "rearm": ("Re-arm", "CPU ns per operation"),
    "rearm_poll_each": ("Re-arm, polling after each", "CPU ns per operation"),
    "cancel": ("Cancel", "CPU ns per operation"),
    "expire": ("Expiry in a burst", "CPU ns per timer"),
    "bytes": ("Memory", "Bytes per timer"),
}
OURS = {"wheel_timer", "touch", "reschedule_after"}


def peer_table(get, figure):
    def cell(peer, size):
        value, ours = (get("timers", who, size, figure) for who in (peer, "wheel_timer"))
        if peer == "wheel_timer" or not value or not ours:
            return value
        text = f"{number(value)} ({value / ours:.2f}x)"
        return f"**{text}**" if value < ours else text

    title, unit = PHASES[figure]
    # The JVM's timers have no loop to poll.
    peers = list(PEERS)[:-2] if figure == "rearm_poll_each" else PEERS
    return table(title, f"{unit}, and the ratio to ours. Bold: the peer wins.",
                 ["Timers", *(PEERS[peer] for peer in peers)],
                 [[f"{size:,}", *(cell(peer, size) for peer in peers)] for size in SIZES])


def floor_table(get):
    def row(work, ours, floor, peer, ratio):
        return [work, get(*ours), get("floor", *floor), scale(get(*peer), 1 / ratio)]

    rows = [row(f"re-arm, {n:,}", ("timers", "wheel_timer", n, "rearm"), ("deadline", n, "clock"),
                ("timers", "steady_timer", n, "rearm"), 3 if n < MILLION else 4) for n in SIZES]
    rows += [row(f"reschedule_after, {n:,}", ("reschedule", "wheel_timer", n, "after"),
                 ("deadline", n, "clock"), ("timers", "libev", n, "rearm"), 1) for n in SIZES[1:]]
    rows += [
        row("touch, 1,000,000", ("touch", "idle_timer", MILLION, "touch"),
            ("touch", MILLION, "clock"), ("timers", "libev", MILLION, "rearm"), 3),
        row("expiry, 50,000 a second", ("steady_expiry", "wheel_timer", 50_000, "expire"),
            ("wakeup", 50_000, "expire"), ("steady_expiry", "steady_timer", 50_000, "expire"), 15),
        row("schedule plus cancel", ("scheduler", "task_scheduler", 1, "cpu"),
            ("task", MILLION, "clock"), ("scheduler", "netty", 1, "cpu"), 2),
    ]
    return table("Floors", "CPU ns. A floor reads the clock and updates one word of an object of "
                 "the same size; for expiry, it only wakes once a millisecond.",
                 ["Work", "Ours", "Floor", "The target allows"], rows)


def sections(get):
    yield floor_table(get)
    yield from (peer_table(get, figure) for figure in PHASES)
    yield table("Slots per level", "1,000,000 timers, CPU ns. Expiry includes cascading.",
                ["Slots", "Re-arm", "Expiry", "Moves per timer", "Bytes when empty"],
                [[f"{slots:,}", *(get("slots", slots, MILLION, figure)
                                  for figure in ("rearm", "expire", "moves", "empty_bytes"))]
                 for slots in (64, 256, 512, 1024, 4096)])
    yield table("Idle reaper", "Per simulated connection; times are CPU ns.",
                ["Connections", "Bytes", "Watch", "Touch", "Reap"],
                [["1,000,000", *(get("reaper", "idle_reaper", MILLION, figure)
                                 for figure in ("bytes", "watch", "touch", "reap"))]])


def plots(get):
    """Yields each plot's name, and its SVG or None."""
    for figure, (title, unit) in PHASES.items():
        yield figure, bar_chart(title, unit, OURS, {
            f"{size:,} timers": {
                label: get("timers", peer, size, figure) for peer, label in PEERS.items()
            } for size in SIZES
        })
    yield "move", bar_chart("Moving a deadline", "CPU ns per operation", OURS, {
        f"{size:,} timers": {
            "steady_timer": get("timers", "steady_timer", size, "rearm"),
            "ev_timer_again": get("timers", "libev", size, "rearm"),
            "wheel_timer": get("timers", "wheel_timer", size, "rearm"),
            "reschedule_after": get("reschedule", "wheel_timer", size, "after"),
            "touch": get("touch", "idle_timer", size, "touch"),
            "bare store": get("floor", "touch", size, "store"),
        } for size in SIZES[:3]
    })
