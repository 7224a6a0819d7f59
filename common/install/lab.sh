#!/bin/sh
# The installed `lab`. It writes to the current folder and to the user's cache, and nowhere else.
set -eu

course='@COURSE@'
# A build for each installation, since a later one may have files with earlier dates.
edition=$(find "$course/labs" "$course/common" "$course/meson.build" -type f -printf '%p %s %T@\n' | cksum)

export FASTPATH_BUILD="${FASTPATH_BUILD:-${XDG_CACHE_HOME:-$HOME/.cache}/fastpath-labs/build-${edition%% *}}"
export FASTPATH_OUTPUT="${FASTPATH_OUTPUT:-$PWD}"
export FASTPATH_COMMAND=lab
export PYTHONDONTWRITEBYTECODE=1
exec sh "$course/lab" "$@"
