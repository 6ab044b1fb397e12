#!/usr/bin/env bash
# The whole program, on real threads. test/system/per_core_server.cpp has its logic.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/support.sh"

scrape() {
  local scraper
  connect scraper
  printf 'GET /metrics HTTP/1.1\r\nHost: localhost\r\n\r\n' >&"$scraper"
  until_closed "$scraper"
  hang_up "$scraper"
}

# Each request is for another core than the one before, so each moves its connection.
no_hit_is_lost_under_load() {
  local clients=24 rounds=100 id client senders=() key
  serve server per_core_server --port 0 --cores 3 --busy-lag 1h
  for ((id = 0; id < clients; ++id)); do
    (
      connect client
      printf 'c\nd\ne\n%.0s' $(seq $rounds) >&"$client"
      timeout "$patience" head -n $((3 * rounds)) <&"$client" >"replies.$id"
    ) &
    senders+=("$!")
  done
  scrape
  for id in 0 1 2; do matches "$output" "tickwheel_lag_seconds\{core=\"$id\"\} "; done
  for id in "${senders[@]}"; do wait "$id" || fail "a client failed"; done
  for key in 0 1 2; do
    equal "$(sed -n "s/ on core $key\$//p" replies.* | sort -n)" "$(seq $((clients * rounds)))"
  done
  stop server TERM
}

# The counts would be kept for ten minutes, and the chores never end.
a_drain_serves_who_is_left_and_ends_with_them() {
  local client
  serve server per_core_server --port 0 --cores 2 --busy-lag 1h --grace 1h
  connect client
  echo b >&"$client"
  receives "$client" '1 on core 0'
  kill -TERM "$pid"
  await_line server.log '^draining$'
  echo a >&"$client"
  receives "$client" '1 on core 1'
  hang_up "$client"
  stopped server "$pid"
}

a_drain_closes_who_stays() {
  local client start
  serve server per_core_server --port 0 --cores 2 --busy-lag 1h --grace 400ms
  connect client
  start=$(now_ms)
  echo a >&"$client"
  receives "$client" '1 on core 1'
  stop server TERM
  not_before "$start" 200
  until_closed "$client"
}

together no_hit_is_lost_under_load a_drain_serves_who_is_left_and_ends_with_them \
  a_drain_closes_who_stays
