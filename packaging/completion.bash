# Bash completion for sonde, sonde-run and sondectl. Options and probes come from the programs themselves.
# shellcheck shell=bash

_sonde_offer() { mapfile -t COMPREPLY < <(compgen "$@"); }

# _sonde_next_parts PROGRAM PROBE: what the last part of a probe could become, with a colon if more must follow.
_sonde_next_parts() {
  local program=$1 probe=$2 last=${2##*:} colons=${2//[^:]/} file
  if [[ -z $colons ]]; then
    "$program" --help probes | grep -E '^[a-z]+$' | sed -E '/^(begin|end)$/!s/$/:/'
  elif [[ $probe =~ ^(span:)?(u|ur|U|uprobe|uretprobe|usdt):[^:]*$ ]]; then
    compgen -f -- "$last" | while IFS= read -r file; do [[ -d $file ]] && echo "$file/" || echo "$file:"; done
  elif [[ $probe == "span:$last" ]]; then
    printf '%s\n' syscall: uprobe: kprobe: fentry: usdt: offcpu
  elif [[ $probe =~ ^(t|tracepoint):[^:]*$ ]]; then
    "$program" -l "$probe*:*" | cut -d: -f2 | sed 's/$/:/'
  else
    "$program" -l "$probe*" | sed 's/.*://'
  fi 2>/dev/null
}

# Whether the cursor is where a probe goes: after -l, or outside all braces in the program of -e.
_sonde_wants_probe() {
  local line=$1 script=${1##* -e }
  [[ ! $line =~ \ (-v?lv?|--list)(\ +-v)?\ +[^\ ]*$ ]] || return 0
  local opened=${script//[^\{]/} closed=${script//[^\}]/} quotes=${script//[^\']/}
  [[ $script != "$line" && ${#opened} == "${#closed}" && (${#quotes} == 1 || $script != *\ *) ]]
}

_sonde_probe() {
  local program=$1 word=$2 probe=${3##*[ ,\}\'\"]} part
  local last=${probe##*:}
  # Names come from other people's binaries, so only plain ones go on the command line.
  while IFS= read -r part; do
    [[ $part != "$last"* || $part == *[^A-Za-z0-9_./:+@-]* ]] || COMPREPLY+=("$word${part#"$last"}")
  done < <(_sonde_next_parts "$program" "$probe" | sort -u)
  [[ ${COMPREPLY[0]-} != *[:/] ]] || compopt -o nospace 2>/dev/null || true
}

_sonde() {
  local program=$1 word=$2 previous=$3 line=${COMP_LINE-$1 $3 $2}
  line=${line:0:${COMP_POINT-${#line}}}
  COMPREPLY=()
  if [[ ${program##*/} == sonde && $word != -* ]] && _sonde_wants_probe "$line"; then
    _sonde_probe "$program" "$word" "$line"
    return
  fi
  case $previous in
    -f) _sonde_offer -W 'text json folded pprof flamegraph trace' -- "$word" ;;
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
