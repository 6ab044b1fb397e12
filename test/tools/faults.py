"""The faults that `mutate` plants."""

# Name, file in src/, the right code, the wrong code.
IN_SOURCES = [
    ("rounding down", "schedule", ": clock_.deadline_tick(entry.expiry)", ": clock_.tick_at(entry.expiry)"),
    ("a missed wake-up", "schedule", "  wake_up_.need(scale.time_of(needed), now);\n", ""),
    ("an earlier deadline only stored", "schedule", " || !may_stay(*entry)", ""),
    ("a cursor left on a moved timer", "schedule", "wheel_of(from).replace(from, to)", "void((to.replace(from), to.slot = from.slot))"),
    ("an overdue entry that starves the wheel", "schedule", "if (entry.overdue) deadline = std::max", "if (false) deadline = std::max"),
    ("a limit that does not wait for I/O", "engine_tick", "needs_marker ? catch_up_", "needs_marker && false ? catch_up_"),
    ("a slice of one item", "engine_items", "const bool here = goes_on &&", "const bool here = false &&"),
    ("consumers that never reach a slice", "engine_tick", "items != nullptr && items->left_to_slice", "false"),
    ("a step back unnoticed", "wall_clock", " && now() < deadline.when", " && false"),
    ("a step forward unnoticed", "wall_clock", "  if (stepped_forward) outdated_.take_all(watched_);\n", ""),
    ("a dropped lock", "engine", "mutex_(!options.single_threaded)", "mutex_(false)"),
    ("work never released", "engine", "  if (loop_.running_here()) return admission_.release_work();\n", "  if (loop_.running_here()) return;\n"),
    ("a skipped cascade", "wheel", "level <= cascading_", "level < cascading_"),
    ("overtaking a cascade", "wheel", "      level = above - 1;\n", ""),
    ("no check on arrival", "engine_waits", "if (!due || (", "if ((!due && false) || ("),
    ("a late touch ignored", "engine_waits", "    refresh(entry);\n", ""),
    ("cancel misses a queued wait", "engine_waits", "op.result.store(how, std::memory_order_release);", "op.result.store(outcome::stopped);"),
    ("a slice that overtakes an aborted wait", "engine_waits", "items->follows_ended = true", "items->follows_ended = false"),
    ("evicting by a stale rank", "reaper", "active > watch.ranked_at_", "false"),
    ("an eviction that never ends", "reaper", " && watch.ranked_at_ < over_capacity_since_", ""),
    ("captures kept after cancel", "scheduler", "if (!in_use) release_function();", ""),
    ("a pop from a half-sorted tick", "delay_order", "certain && first", "first"),
    ("a moving queue taken for idle", "send_queue", "return taken != 0", "return false"),
]

# A changed header rebuilds every suite, so each of these also names the one that must notice.
IN_HEADERS = [
    ("a tick that rounds down", "tick_scale", "tick_.divide(elapsed(when) - 1) + 1", "tick_.divide(elapsed(when))", "wheel_timer"),
    ("one wait past the cap", "admission", "before >= cap_ && capped", "before > cap_ && capped", "parts"),
    ("a wake-up that is not set earlier", "wake_up", "if (when >= tick_by_) return;", "if (tick_by_ != never) return;", "parts"),
    ("a budget that ignores the load", "pace", "256 + (16 *", "256 + (0 *", "busy_loop"),
    ("a margin kept under a new limit", "activity_stamp", "    latest_.exchange(now);\n", "", "idle_timer"),
    ("a pool that keeps every block", "block_pool", "--in_use_ + few < recent_count_ || ", "--in_use_, ", "block_pool"),
    ("a cancellation that is not repeated", "limit_state", "if (first || repeats) emit", "if (first) emit", "repeats"),
    ("a clean-up that is cut short", "limit_state", "return begun;", "return true;", "repeats"),
    ("a second read let in", "stream_state", "stream_rules::cancelling && of(Way).busy()", "stream_rules::cancelling && false", "timed_stream"),
    ("progress that renews nothing", "stream_guard", "note_end(way, bytes)", "note_end(way, 0)", "timed_stream"),
    ("a pending read given a new deadline", "stream_guard", "!closes() || !(connecting || of(way).busy())", "true", "tcp_stream"),
    ("an attempt with no time left", "retry_op", "      if (plan_.out_of_time(clock_.now())) {", "      if (false) {", "async_retry"),
    ("hedges that run on", "retry_op", "    cancel(asio::cancellation_type::terminal);\n", "", "async_hedge"),
    ("a step with more than its budget", "time_budget", "std::min(expiry_, detail::later_by(now(), limit))", "detail::later_by(now(), limit)", "time_budget"),
    ("an expired entry renewed", "map_state", "    if (entry->deadline <= now) return nullptr;\n", "", "expiring_map"),
    ("an expired entry replaced in silence", "map_state", " && old->deadline > now;", ";", "expiring_map"),
    ("a stale key that names another value", "delay_state", "entry->serial == ticket.serial ? entry : nullptr", "entry", "delay_queue"),
]
