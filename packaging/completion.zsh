#compdef warpsim
# Commands, flags, GPUs and config keys are asked of the program.

local program=${(Q)words[1]}
if ((CURRENT == 2)); then
  compadd -- $($program --help 2>/dev/null | awk '/^  [a-z]/ { print $1 }')
elif [[ $PREFIX == -* ]]; then
  compadd -- $($program $words[2] --help 2>/dev/null | grep '^  -' | grep -o -e '--[a-z][a-z0-9-]*')
else
  case $words[CURRENT-1] in
  --gpu | --base | show | compare) compadd -- $($program gpus 2>/dev/null | awk '/^[a-z][a-z0-9-]*  / { print $1 }') || _files ;;
  --set | --vary | --with) compadd -S = -- $($program gpus keys 2>/dev/null | sed -n 's/^| `\([a-z0-9_.]*\)`.*/\1/p') ;;
  --cache) compadd keep cold warm ;;
  gpus) compadd list show compare keys ;;
  *) _files ;;
  esac
fi
