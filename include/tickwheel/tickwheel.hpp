#pragma once

#include <tickwheel/detail/support/push_macros.hpp>

#include <tickwheel/abandon_on_cancel.hpp>
#include <tickwheel/async_hedge.hpp>
#include <tickwheel/async_retry.hpp>
#include <tickwheel/async_sleep.hpp>
#include <tickwheel/async_sleep_until.hpp>
#include <tickwheel/attempt_info.hpp>
#include <tickwheel/backoff.hpp>
#include <tickwheel/clamped_duration.hpp>
#include <tickwheel/clamped_time_point.hpp>
#include <tickwheel/clamped_wall_time.hpp>
#include <tickwheel/deadline.hpp>
#include <tickwheel/delay_queue.hpp>
#include <tickwheel/error.hpp>
#include <tickwheel/expiring_map.hpp>
#include <tickwheel/hedge_policy.hpp>
#include <tickwheel/idle_event.hpp>
#include <tickwheel/idle_history.hpp>
#include <tickwheel/idle_reaper.hpp>
#include <tickwheel/idle_timer.hpp>
#include <tickwheel/idle_watch.hpp>
#include <tickwheel/judged_attempt.hpp>
#include <tickwheel/lag_monitor.hpp>
#include <tickwheel/lateness_histogram.hpp>
#include <tickwheel/map_capacity.hpp>
#include <tickwheel/min_rate.hpp>
#include <tickwheel/missed_tick.hpp>
#include <tickwheel/now.hpp>
#include <tickwheel/real_timer.hpp>
#include <tickwheel/reaper_limits.hpp>
#include <tickwheel/removal_cause.hpp>
#include <tickwheel/retry_budget.hpp>
#include <tickwheel/retry_policy.hpp>
#include <tickwheel/run_virtual.hpp>
#include <tickwheel/task_handle.hpp>
#include <tickwheel/task_scheduler.hpp>
#include <tickwheel/time_budget.hpp>
#include <tickwheel/time_hold.hpp>
#include <tickwheel/timed_stream.hpp>
#include <tickwheel/timeout.hpp>
#include <tickwheel/to_prometheus.hpp>
#include <tickwheel/virtual_clock.hpp>
#include <tickwheel/wall_now.hpp>
#include <tickwheel/wall_timer.hpp>
#include <tickwheel/wheel_options.hpp>
#include <tickwheel/wheel_stats.hpp>
#include <tickwheel/wheel_ticker.hpp>
#include <tickwheel/wheel_timer.hpp>
#include <tickwheel/wheel_timer_service.hpp>

#if !defined(TICKWHEEL_STANDALONE_ASIO)
#include <tickwheel/tcp_stream.hpp>
#endif

#include <tickwheel/detail/support/pop_macros.hpp>
