# shellcheck shell=bash
# Bash completion for sdm and sdm-server. It reads their --help, so it cannot fall behind.

_sdm_subcommands() { sed -n '/^Subcommands:/,/^$/s/^  \([a-z]\+\).*/\1/p' <<<"$1"; }

_sdm() {
  local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]}
  local command=("${COMP_WORDS[0]}") help word words
  help=$("${command[@]}" --help 2>/dev/null)
  for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
    if _sdm_subcommands "$help" | grep -qxF -- "$word"; then
      command+=("$word")
      help=$("${command[@]}" --help 2>/dev/null)
    fi
  done

  if [[ $current == -* ]]; then
    words=$(grep -oP '^  (-\w,)?\K--[a-z-]+' <<<"$help")
  elif [[ $previous == --* ]]; then
    words=$(grep -F -- "  $previous " <<<"$help" | grep -oP '\{\K[^}]+' | tr , ' ')
  elif [[ $previous == "${command[-1]}" && $help == *$'\n  NAME '* ]]; then
    words=$("${command[0]}" list --retry-for 0 --timeout 1 2>/dev/null | awk 'NR > 1 { print $1 }' |
      grep -xE '[A-Za-z0-9._-]+')
  else
    words=$(_sdm_subcommands "$help")
  fi
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}

complete -o default -F _sdm sdm sdm-server
