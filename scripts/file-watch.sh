#!/usr/bin/env bash
# Print the lines of a file that contain FAIL, and nothing when there are none.
#
# Usage: file-watch.sh [FILE]
# The default is $WATCH_FILE, or else watched.txt in wakegate's home.
set -euo pipefail

file=${1:-${WATCH_FILE:-${WAKEGATE_HOME:-$HOME/.wakegate}/watched.txt}}
file=${file/#\~\//$HOME/}

if [[ ! -e $file ]]; then
  echo "$file is missing. Create it, or name another file with --arg." >&2
  exit 1
elif [[ ! -f $file || ! -r $file ]]; then
  echo "$file is not a readable file." >&2
  exit 1
fi

# Work on bytes, so that no encoding hides a line. Dropping NULs also reveals FAIL in UTF-16.
export LC_ALL=C
tr -d '\000' <"$file" | tr '\r' '\n' | awk '/FAIL/'
