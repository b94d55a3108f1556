# Completion for warpsim. Commands, flags, GPUs and config keys are asked of the program.
# shellcheck shell=bash disable=SC2016,SC2207

_warpsim() {
  local program=$1 current=$2 previous=$3 words=
  if ((COMP_CWORD == 1)); then
    words=$("$program" --help 2>/dev/null | awk '/^  [a-z]/ { print $1 }')
  elif [[ $current == -* ]]; then
    words=$("$program" "${COMP_WORDS[1]}" --help 2>/dev/null | grep '^  -' | grep -o -e '--[a-z][a-z0-9-]*' | sort -u)
  else
    case $previous in
    --gpu | --base | show | compare) words=$("$program" gpus 2>/dev/null | awk '/^[a-z][a-z0-9-]*  / { print $1 }') ;;
    --set | --vary | --with)
      words=$("$program" gpus keys 2>/dev/null | sed -n 's/^| `\([a-z0-9_.]*\)`.*/\1=/p')
      compopt -o nospace 2>/dev/null
      ;;
    --cache) words="keep cold warm" ;;
    gpus) words="list show compare keys" ;;
    esac
  fi
  COMPREPLY=($(compgen -W "$words" -- "$current"))
}
complete -o default -F _warpsim warpsim
