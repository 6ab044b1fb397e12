"""Every target, beside its measurement."""

from markdown import Row, comparison

MILLION = 1_000_000
SIZES = [1_000, 100_000, MILLION, 10 * MILLION]


def scale(value, factor):
    return None if value is None else value * factor


def against_steady(get, work, group, size, figure, **target):
    ours, peer = (get(group, timer, size, figure) for timer in ("wheel_timer", "steady_timer"))
    return Row(work, ours, "steady_timer", peer, **target)


def drop_in(get):
    def row(*what, **target):
        return against_steady(get, *what, **target)

    for n in SIZES:
        yield row(f"re-arm, {n:,}", "timers", n, "rearm", ratio=2 if n < MILLION else 3)
    for n in SIZES:
        yield row(f"re-arm, polling after each, {n:,}", "timers", n, "rearm_poll_each")
    yield row("cancel, 1,000,000", "timers", MILLION, "cancel", ratio=3)
    yield row("expiry in a burst, 1,000,000", "timers", MILLION, "expire", ratio=10)
    yield row("expiry, 50,000 a second", "steady_expiry", 50_000, "expire", ratio=15)
    for n in [1, *SIZES[:3]]:
        work = "a single timer" if n == 1 else f"same timeout, reset in order, {n:,}"
        yield row(work, "same_timeout", n, "rearm", ratio=1)
        yield row(f"{work}, polling after each", "same_timeout", n, "rearm_poll_each", ratio=1)
    for n in SIZES[:2]:
        yield row(f"re-arm, strand-bound handler, {n:,}", "strand_bound", n, "rearm")
        yield row(f"re-arm, a strand for each timer, {n:,}", "strand_each", n, "rearm")
        yield row(f"re-arm from a coroutine, {n:,}", "coroutine", n, "rearm")
    yield row("bytes per timer, 1,000,000", "timers", MILLION, "bytes", at_most=128)
    yield row("allocations per warm re-arm", "timers", 100_000, "allocations", at_most=0)
    yield Row("wake-ups for a 1-hour wait", get("wakeups", "wheel_timer", 3600, "wakeups"),
              at_most=get("wakeups", "wheel_timer", 3600, "levels"))
    for delay in [100, 1000, 20_000]:
        peer = get("punctuality", "steady_timer", delay, "median")
        yield row(f"lateness of a lone timer of {delay:,} us, median", "punctuality", delay, "median",
                  at_most=peer and peer + 60_000 + 1000 * delay / 64)
    yield Row("added to a re-arm by track_origins", get("origins", "rearm", 1000, "tracking"))


def cheap_moves(get):
    for n in SIZES:
        again = ("ev_timer_again", get("timers", "libev", n, "rearm"))
        yield Row(f"reschedule_after, {n:,}", get("reschedule", "wheel_timer", n, "after"), *again,
                  ratio=1 if n >= 100_000 else None)
        yield Row(f"reschedule_at, cached clock, {n:,}", get("reschedule", "wheel_timer", n, "at"),
                  *again)
    for n in SIZES[:3]:
        touch = (f"touch, {n:,}", get("touch", "idle_timer", n, "touch"))
        yield Row(*touch, "steady_timer re-arm", get("timers", "steady_timer", n, "rearm"),
                  ratio=None if n == 100_000 else 15)
        yield Row(*touch, "ev_timer_again", get("timers", "libev", n, "rearm"),
                  ratio=3 if n == MILLION else None)
        yield Row(*touch, "bare store", get("floor", "touch", n, "store"),
                  ratio=1 / 1.5 if n == MILLION else None)


def scheduler(get):
    for figure, label in [("cpu", "CPU"), ("wall", "producers' wall time")]:
        for producers, who in [(1, "one producer"), (2, "two producers")]:
            ours = get("scheduler", "task_scheduler", producers, figure)
            for peer, ratio in [("steady_timer", 3), ("netty", 2)]:
                yield Row(f"schedule plus cancel, {who}, {label}", ours, peer,
                          get("scheduler", peer, producers, figure),
                          ratio=ratio if figure == "cpu" or peer == "netty" else None)
    yield Row("bytes per task, with its handle", get("scheduler", "task_scheduler", 1, "bytes"),
              "steady_timer", get("scheduler", "steady_timer", 1, "bytes"), at_most=160)


def threads(get):
    yield against_steady(get, "worst lateness on 32 threads, ms", "oversubscribed", 32, "worst_ms")
    for group, work, peer_ratio, scaling in [
        ("shared_context", "one context, timers on strands", 3, 1),
        ("own_context", "one context per thread", None, 1.8),
    ]:
        yield against_steady(get, f"{work}, one thread", group, 1, "rearm")
        yield against_steady(get, f"{work}, two threads", group, 2, "rearm", ratio=peer_ratio)
        yield Row(f"{work}, two threads", get(group, "wheel_timer", 2, "rearm"),
                  "ours on one thread", get(group, "wheel_timer", 1, "rearm"), ratio=scaling)


def worst_cases(get):
    for case, size, load in [
        ("none", 0, "no load"),
        ("expire", MILLION, "1,000,000 expire in one tick"),
        ("cascade", MILLION, "1,000,000 cascade out of one slot"),
        ("touched", MILLION, "1,000,000 move after a touch"),
        ("describe", MILLION, "another thread describes 1,000,000"),
        ("step", MILLION, "1,000,000 move after a step of the wall clock"),
    ]:
        for figure, probe in [
            ("round_trip", "round trip"),
            ("held_cpu", "loop CPU before the reply"),
            ("lateness", "short timer's lateness"),
        ]:
            ours, peer = (scale(get(f"stall_{case}", timer, size, figure), 1e-6)
                          for timer in ("wheel_timer", "steady_timer"))
            bounded = case != "none" and (case, figure) != ("expire", "lateness")
            yield Row(f"{load}: {probe}", ours, "steady_timer" if peer is not None else "", peer,
                      at_most=2 if bounded else None)


def scaling(get):
    for group, figure, work in [
        *(("instructions", f, f"instructions per {w}") for f, w in
          [("arm", "arm"), ("rearm", "re-arm"), ("cancel", "cancel"), ("expire", "expiry")]),
        ("timers", "bytes", "bytes per timer"),
    ]:
        base = get(group, "wheel_timer", MILLION, figure)
        yield against_steady(get, f"{work}, 1,000,000", group, MILLION, figure)
        yield Row(f"{work}, 10,000,000", get(group, "wheel_timer", 10 * MILLION, figure),
                  "ours at 1,000,000", base, at_most=scale(base, 1.1))


def statistics(get):
    def percent(ratio):
        return None if ratio is None else 100 * (ratio - 1)

    for figure, work in [("rearm", "re-arm"), ("cancel", "cancel"), ("expire", "expiry")]:
        yield Row(f"{work}, time", percent(get("stats", "wheel_timer", 3000, figure)), at_most=3)
        ours, bare = (get("instructions", who, MILLION, figure) for who in ("wheel_timer", "uncounted"))
        yield Row(f"{work}, instructions", percent(ours / bare if ours and bare else None))


SECTIONS = [
    ("Drop-in timer", "CPU ns per operation; lateness is in wall ns.", drop_in),
    ("Moving a deadline", "CPU ns per operation. Rescheduling is single-threaded.", cheap_moves),
    ("Task scheduler", "ns per operation at 1,000,000 pending tasks.", scheduler),
    ("Threads", "Wall ns per re-arm, over all threads; 100,000 timers a context.", threads),
    ("Worst cases", "The worst of a run, in ms. The rows with no load show the machine's noise.",
     worst_cases),
    ("Scaling", "Instructions are counted by callgrind, in user space only.", scaling),
    ("Cost of statistics", "Percent added, against a copy of the library that keeps none.", statistics),
]


def sections(get):
    return [comparison(title, note, rows(get)) for title, note, rows in SECTIONS]
