#!/usr/bin/env bash
# The examples that take no options and end by themselves.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/support.sh"

exits 0 callback_wait
equal "$output" "100 ms have passed
the one-hour wait was cancelled"

start=$(now_ms)
exits 0 coroutine_wait
not_before "$start" 400
equal "$output" "waited 50 ms on a timer
slept 50 ms without one
the one-hour lease was cut short
100 ms without a touch
tick 1
tick 2
tick 3"

exits 0 stream_limits
equal "$output" "after 9 bytes: the peer fell below the stream's minimum data rate
got a request for /first
timed out; the socket is closed"

exits 0 scheduler_tour
matches "$output" "^ran once
the answer is 42
the alarm was cancelled in time
periodic run 1
periodic run 2
periodic run 3
.*warning.* threw: the disk is full
still running
stopped with 1 task never run$"

exits 0 expiring_sessions
equal "$output" "brian logged out
grace's session expired
ada's session expired
ada must log in again"

exits 0 online_users
equal "$output" "brian logged out
ada's session ended, requests: 2
ada is offline
saving grace"

exits 0 retries_in_virtual_time
equal "$output" "seconds in five delays: 17
successes: 1
attempts: 36
virtual seconds: 86895"

exits 0 client_in_virtual_time
matches "$output" "^after 63 s: hello
1 pending
  1 x wheel_timer at .*client_in_virtual_time.cpp:[0-9]+: nearest in [0-9.]+ s, farthest in [0-9.]+ s
the lease ended after 5 h$"

exits 0 unreliable_backend
matches "$output" "^the database has 1800 ms
replica 2 answered first
status 200
rolled back
limit of 1 s, set at .*unreliable_backend.cpp:[0-9]+: the time limit passed"

exits 0 gateway
matches "$output" "^quick: 200
slow: 200
flaky: 200
calls in this session: 4
lost: [^
]*time[^
]*
drained
late: [^
]*stopped"

exits 0 websocket_keep_alive
equal "$(sort <<<"$output")" "asleep: pings 1, close code 1001
awake: pings 5, close code 1000"
