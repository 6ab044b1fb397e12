#!/usr/bin/env bash
# chat_server.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/support.sh"

start_server() { serve server chat_server --port 0 --idle 1h --heartbeat 1h --drain 200ms "$@"; }

# enter VARIABLE ID
enter() {
  connect "$1"
  receives "${!1}" "HELLO $2"
}

lines_reach_the_others_as_text() {
  local ada brian
  start_server
  enter ada 1
  enter brian 2
  printf 'PONG\nhi \033[2J\r\n' >&"$ada"
  receives "$brian" 'MSG 1 hi \x1b[2J'
  echo hello >&"$brian"
  receives "$ada" 'MSG 2 hello'
  stop server TERM
}

silence_gets_a_ping_then_a_close() {
  local client start
  start_server --idle 1s
  enter client 1
  receives "$client" PING
  start=$(now_ms)
  echo PONG >&"$client"
  until_closed "$client"
  equal "$output" $'PING\nBYE silent'
  not_before "$start" 2000
  stop server
}

heartbeats_repeat() {
  local client
  start_server --heartbeat 100ms
  enter client 1
  for _ in 1 2 3; do receives "$client" HEARTBEAT; done
  stop server
}

a_full_room_evicts_the_longest_idle() {
  local ada brian grace
  start_server --max-connections 2
  enter ada 1
  enter brian 2
  enter grace 3
  until_closed "$ada"
  equal "$output" 'BYE room is full'
  echo hello >&"$grace"
  receives "$brian" 'MSG 3 hello'
  stop server
}

a_long_line_closes_its_sender() {
  local client
  start_server
  enter client 1
  printf %02000d 0 >&"$client"
  await_line server.log '^member 1 closed: line too long$'
  stop server
}

a_member_who_does_not_read_is_closed() {
  local deaf talker give_up=$((SECONDS + patience))
  start_server
  enter deaf 1
  enter talker 2
  # Tabs grow fourfold when escaped, which fills the kernel's buffers sooner.
  for _ in {1..100}; do printf '%1000s\n' ''; done | tr ' ' '\t' >lines
  until grep -q '^member 1 closed: too slow$' server.log; do
    ((SECONDS < give_up)) || fail "the queue grew without bound"
    cat lines >&"$talker"
  done
  hang_up "$deaf"
  stop server
}

draining_closes_the_quiet_and_then_everyone() {
  local quiet talker start
  start_server --drain 2s
  enter quiet 1
  enter talker 2
  start=$(now_ms)
  kill -INT "$pid"
  receives "$talker" 'NOTICE shutting down within 2s'
  until read -r -t 0 -u "$talker"; do
    (($(now_ms) - start < patience * 1000)) || fail "the talker was never closed"
    echo PONG >&"$talker" || break
    sleep 0.05
  done
  stopped server "$pid"
  until_closed "$quiet"
  equal "$output" $'NOTICE shutting down within 2s\nBYE silent'
  await_line server.log '^member 2 closed: shutting down$'
  not_before "$start" 2000
}

together lines_reach_the_others_as_text silence_gets_a_ping_then_a_close heartbeats_repeat \
  a_full_room_evicts_the_longest_idle a_long_line_closes_its_sender \
  a_member_who_does_not_read_is_closed draining_closes_the_quiet_and_then_everyone
