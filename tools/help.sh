# shellcheck shell=bash
# Sourced by a script, whose opening comment is then its --help.
if [[ ${1:-} == -h || ${1:-} == --help ]]; then
  sed -n '2,/^set /s/^# \?//p' "$0"
  exit
fi
