"""The shapes that servers have: busy loops, strands, limits on streams, and a whole HTTP server."""

from markdown import Row, comparison, number, table
from targets import MILLION

CONNECTIONS = [100, 10_000]
BUSY_LOOPS = {"One thread": ("busy", 1), "Two threads": ("busy", 2), "thread_pool of two": ("busy_pool", 2)}
BUSY_TOOLS = [
    "steady_timer", "steady_timer_on_strands", "steady_timer_in_coroutines", "steady_timer_that_cancels",
    "wheel_timer", "wheel_timer_on_strands", "wheel_timer_in_coroutines", "idle_timer", "wall_timer",
    "wheel_ticker", "task_scheduler", "delay_queue", "expiring_map", "idle_reaper", "timed_stream", "timeout",
    "async_retry", "async_hedge",
]


def busy_table(get):
    def bound(group, threads):
        late, each = (get(group, "steady_timer", threads, figure) for figure in ("lateness", "pass"))
        return None if late is None else 2 * (late + each)

    def cells(tool, group, threads):
        late, most = get(group, tool, threads, "lateness"), bound(group, threads)
        if late is None:
            return [None, None]
        missed = most is not None and late > most and not tool.startswith("steady")
        return [f"**{number(late / 1e6)}**" if missed else late / 1e6,
                get(group, tool, threads, "messages_per_second")]

    rows = [[tool.replace("_on_", " on ").replace("_in_", " in ").replace("_that_", " that "),
             *(cell for loop in BUSY_LOOPS.values() for cell in cells(tool, *loop))] for tool in BUSY_TOOLS]
    bounds = (bound(*loop) for loop in BUSY_LOOPS.values())
    rows.append(["The bound", *(cell for most in bounds for cell in (most and most / 1e6, ""))])
    return table("A saturated loop", "The worst lateness in ms, and the messages a second that were served "
                 "meanwhile. The bound is twice steady_timer's lateness plus two passes; bold is beyond it.",
                 ["Tool", *(title for loop in BUSY_LOOPS for title in (loop, "Messages"))], rows)


def strands(get):
    for shape, work, ratio in [
        ("rearmed", "re-arm", 2), ("made_anew", "a timer for each request", 1.5),
        ("two_threads", "re-arm, two threads", 2), ("awaited", "re-arm, a coroutine waits", 1.5),
    ]:
        for n in CONNECTIONS:
            ours, peer = (get("strands", shape, n, timer) for timer in ("wheel_timer", "steady_timer"))
            yield Row(f"{work}, {n:,}", ours, "steady_timer", peer, ratio=ratio)
    for shape in ["rearmed", "made_anew", "awaited"]:
        for n in CONNECTIONS:
            least, peer = (get("strands", shape, n, timer) for timer in ("floor", "steady_timer"))
            yield Row(f"the floor of {shape}, {n:,}", least, "steady_timer", peer)
    ours, peer = (get("strands", "bytes", 100_000, timer) for timer in ("wheel_timer", "steady_timer"))
    yield Row("bytes for a timer and its wait", ours, "steady_timer", peer, ratio=1)


def sleepers(get):
    shapes = [("callback", "callback"), ("coroutine", "coroutine"), ("async_sleep", "coroutine")]
    for case, where in [("cpu", "on strands"), ("no_strands", "without strands")]:
        for n, ratio in [(100, 0.8), (20_000, 1.4)]:
            for shape, peer in shapes:
                yield Row(f"{shape}, {where}, {n:,}", get("sleepers", case, n, shape), "steady_timer",
                          get("sleepers", case, n, f"steady_{peer}"), ratio=ratio)


def limits_in_memory(get):
    def percent(method, n):
        added, bare = (get("echo", "memory", n, figure) for figure in (method, "bare"))
        return None if added is None else 100 * added / bare

    for method, peer, most in [
        ("timed_stream", "watchdog", 20), ("timeout", "cancel_after", 35), ("idle_reaper", "watchdog", None),
        ("floor", "watchdog", None),
    ]:
        for n in CONNECTIONS:
            yield Row(f"{method}, {n:,}", percent(method, n), peer, percent(peer, n), at_most=most)


def limits_on_sockets(get):
    for stream in ["timed_stream", "tcp_stream"]:
        yield Row(stream, get("sockets", stream, 3000, "ours"), "Beast's stream",
                  get("sockets", stream, 3000, "beast"), ratio=10)
    yield Row("bytes for a timed_stream", get("echo", "bytes", 100_000, "timed_stream"))


def requests_table(get):
    streams = {"floor": "A wrapper that enforces nothing", "tcp_stream": "tickwheel::tcp_stream",
               "timed_stream": "timed_stream", "beast": "beast::tcp_stream",
               "replaced": "The same, with replace_steady_timer"}
    sizes = (100, 3000)

    def share(name, n):
        added = get("requests", "cpu", n, name)
        most = {"tcp_stream": 5, "timed_stream": 6, "replaced": get("requests", "cpu", n, "beast")}.get(name)
        return f"**{number(added)}**" if None not in (added, most) and added > most else added

    def instructions(name):
        total, bare = (get("requests", "instructions", 100, each) for each in (name, "bare"))
        return None if None in (total, bare) else total - bare

    rows = [["No limits: ns, and instructions", *(get("requests", "cpu", n, "bare") for n in sizes),
             get("requests", "instructions", 100, "bare")]]
    rows += [[label, *(share(name, n) for n in sizes), instructions(name)] for name, label in streams.items()]
    return table("Limits in a whole server", "What each stream adds to a Beast HTTP request: percent of the "
                 "server's CPU time, by the number of connections, and instructions outside the kernel. Bold "
                 "misses its target: 5 for tcp_stream, 6 for timed_stream, and Beast's own figure when replaced.",
                 ["Stream", *(f"{n:,}" for n in sizes), "Instructions"], rows)


def http_table(get):
    servers = {"socket": "No limits", "beast": "beast::tcp_stream",
               "replaced": "The same, with replace_steady_timer", "tcp_stream": "tickwheel::tcp_stream"}
    columns = [(n, figure) for n in (100, 5000) for figure in ("user", "system")]
    return table("A whole server", "The server's CPU ns per request under wrk.",
                 ["Stream", *(f"{n:,}: {figure}" for n, figure in columns)],
                 [[label, *(get("http", name, n, figure) for n, figure in columns)]
                  for name, label in servers.items()])


def maps(get):
    for figure, work, ratio in [("touch", "touch", 4), ("replace", "take plus insert", 4), ("bytes", "bytes", 2)]:
        yield Row(f"{work}, 1,000,000", get("map", "expiring_map", MILLION, figure), "unordered_map",
                  get("map", "steady_timer", MILLION, figure), ratio=ratio)
        yield Row(f"{work}, 10,000,000", get("map", "expiring_map", 10 * MILLION, figure))
    for figure, work in [("find", "find"), ("find_absent", "find, absent")]:
        yield Row(f"{work}, 1,000,000", get("map", "expiring_map", MILLION, figure), "unordered_map",
                  get("map", "steady_timer", MILLION, figure))


def sections(get):
    return [
        requests_table(get),
        busy_table(get),
        comparison("A strand for each connection", "ns added to a request, by the number of connections.",
                   strands(get)),
        comparison("Waits that fire", "CPU ns for a wait, by the number of sleepers.", sleepers(get)),
        comparison("Limits in memory", "Percent added to a coroutine echo, by the number of connections.",
                   limits_in_memory(get)),
        comparison("Limits on sockets", "ns added to a request, with 3,000 connections.", limits_on_sockets(get)),
        http_table(get),
        comparison("expiring_map", "CPU ns per operation. The peer has a steady_timer in each entry.", maps(get)),
    ]
