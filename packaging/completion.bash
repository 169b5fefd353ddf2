# Bash completion for sonde, sonde-run and sondectl. The options come from each program's own --help.
# shellcheck shell=bash

_sonde_offer() { mapfile -t COMPREPLY < <(compgen "$@"); }

_sonde() {
  local program=$1 word=$2 previous=$3
  COMPREPLY=()
  case $previous in
    -f) _sonde_offer -W 'text json folded pprof flamegraph' -- "$word" ;;
    -B) _sonde_offer -W 'line full none' -- "$word" ;;
    -c) _sonde_offer -c -- "$word" ;;
    -I | --debuginfo) _sonde_offer -d -- "$word" ;;
    -p) _sonde_offer -W "$(cd /proc && echo [0-9]*)" -- "$word" ;;
    *)
      if [[ $word == -* ]]; then
        _sonde_offer -W "$("$program" --help 2>&1 | grep -oE '(^ +|, )--?[A-Za-z][a-z-]*' | tr -d ' ,')" -- "$word"
      fi
      ;;
  esac
}

_sondectl() {
  local word=$2 previous=$3
  COMPREPLY=()
  if [[ -S $previous ]]; then
    _sonde_offer -W 'start stop dump reset status' -- "$word"
  elif [[ $previous == -f ]]; then
    _sonde_offer -W 'text json' -- "$word"
  elif [[ $word == -* ]]; then
    _sonde "$@"
  fi
}

complete -o default -F _sonde sonde sonde-run
complete -o default -F _sondectl sondectl
