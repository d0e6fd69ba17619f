#!/usr/bin/env bash
# ccache.sh COMPILER ARG...: compiles through ccache, as if in the build/ of the source tree.
#
# ccache knows a file by its path from the current folder. Make runs the compiler one folder
# deeper than Ninja does, and pip somewhere else, so each would otherwise compile all anew.
set -eu

top=${*: -1}
while [[ $top == /?* && ! -e $top/pyproject.toml ]]; do top=${top%/*}; done
[[ $top == /?* ]] || exec ccache "$@"

words=() previous=
for word; do
    [[ $previous != @(-o|-MF) || $word == /* ]] || word=$PWD/$word
    words+=("$word")
    previous=$word
done
mkdir -p "$top/build"
cd "$top/build"
CCACHE_BASEDIR=$top exec ccache "${words[@]}"
