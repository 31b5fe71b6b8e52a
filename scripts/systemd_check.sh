#!/usr/bin/env bash
# Report systemd units that are not running: failed, stopped, crashing in a loop, or unknown.
#
# Usage: systemd_check.sh [--user] UNIT...
set -euo pipefail

usage() {
  echo "usage: systemd_check.sh [--user] UNIT...  ($1)" >&2
  exit 2
}

scope=--system
units=()
for word in "$@"; do
  if [[ $word == --user ]]; then
    scope=--user
  elif [[ $word =~ ^[[:alnum:]][[:alnum:]:_.@\\-]*$ ]]; then
    units+=("$word")
  else
    usage "'$word' is not a unit's name"
  fi
done
[[ ${#units[@]} -gt 0 ]] || usage "name a unit with --arg"

property() { sed -n "s/^$1=//p" <<<"$facts"; }

down=
for unit in "${units[@]}"; do
  facts=$(systemctl "$scope" show --property=LoadState,ActiveState,SubState,Result "$unit")
  state=$(property ActiveState)/$(property SubState)
  case $state in
    /) echo "systemctl said nothing about $unit. Is systemd running?" >&2; exit 1 ;;
    activating/auto-restart*) ;; # waiting between two crashes
    active/* | activating/* | reloading/* | refreshing/*) continue ;;
  esac
  if [[ $(property LoadState) == not-found ]]; then
    echo "$unit does not exist."
  else
    echo "$unit is not running: $state, result $(property Result)."
  fi
  down+=" $unit"
done

if [[ -n $down ]]; then
  printf '{"wakeAgent": true, "key": "down:%s"}\n' "${down//\\/_}"
else
  echo '{"wakeAgent": false}'
fi
