#!/usr/bin/env bash
# The demonstration, shortened.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/support.sh"

it_fits_the_open_file_limit_and_passes() {
  ulimit -n 256
  exits 0 demo --duration 2.5s --idle 2s --pause 200ms
  matches "$output" 'leaves room for 112 clients'
  matches "$output" $'\n +[0-9]+s( +[0-9]+){4}\n'
  matches "$output" 'Active clients: 84 kept, 0 closed
Silent clients: 28 reaped, 0 closed early, 0 survived
Reaped after the limit by: .*
PASSED$'
}

it_fails_when_active_clients_are_closed() {
  exits 1 demo --clients 4 --duration 3s --idle 20ms --pause 700ms
  matches "$output" 'Active clients: [0-9] kept, [1-4] closed.*FAILED$'
}

together it_fits_the_open_file_limit_and_passes it_fails_when_active_clients_are_closed
