#!/usr/bin/env bash
# minimal_server and echo_server.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/support.sh"

minimal_server_echoes_then_hangs_up() {
  local client start
  serve server minimal_server
  connect client
  start=$(now_ms)
  echo hello >&"$client"
  receives "$client" hello
  until_closed "$client"
  not_before "$start" 3000
  kill "$pid"
}

only_the_silent_are_closed() {
  local silent active start
  serve server echo_server --address localhost --port 0 --idle=1.5s --threads 3
  # The active client is the older, so it would go first if its traffic did not count.
  connect active
  start=$(now_ms)
  connect silent
  until read -r -t 0 -u "$silent"; do
    (($(now_ms) - start < patience * 1000)) || fail "the silent client survived"
    echo hello >&"$active"
    receives "$active" hello
    sleep 0.05
  done
  not_before "$start" 1500
  start=$(now_ms)
  echo "still here" >&"$active"
  receives "$active" "still here"
  until_closed "$active"
  not_before "$start" 1500
  await_line server.log '^closing 127\.0\.0\.1:[0-9]+: silent for 1\.5s$' 2
  stop server INT
}

a_signal_ends_it_with_clients_connected() {
  local client signal
  for signal in INT TERM; do
    serve server echo_server --port 0 --idle 1 hour --threads 2
    connect client
    echo hello >&"$client"
    receives "$client" hello
    stop server "$signal"
  done
}

a_taken_port_is_reported() {
  serve server echo_server --port 0
  exits 1 echo_server --port "$port"
  equal "$output" "error: cannot listen on 127.0.0.1:$port: Address already in use"
  stop server
}

it_outlasts_running_out_of_descriptors() {
  local client clients=()
  serve server bash -c 'ulimit -n 24 && exec echo_server --port 0 --idle 1h'
  for _ in {1..30}; do
    connect client
    clients+=("$client")
  done
  await_line server.log '^cannot accept: Too many open files'
  for client in "${clients[@]}"; do hang_up "$client"; done
  connect client
  echo hello >&"$client"
  receives "$client" hello
  stop server
}

cases=(minimal_server_echoes_then_hangs_up only_the_silent_are_closed
  a_signal_ends_it_with_clients_connected a_taken_port_is_reported)
# UBSan opens a pipe to check a vptr, so with no descriptor left it calls every vptr invalid.
[[ -n ${WITH_UBSAN-} ]] || cases+=(it_outlasts_running_out_of_descriptors)
together "${cases[@]}"
