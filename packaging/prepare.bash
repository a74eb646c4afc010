#!/usr/bin/env bash
# Sourced by the scripts that build Frameglass: installs what a build and the window need, on Debian or Ubuntu.

as_root=()
((EUID == 0)) || as_root=(sudo)

install_packages() {
  if ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian or Ubuntu; you need your distribution's counterparts of: $*" >&2
    return
  fi
  local missing=() package
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

if ! command -v cargo >/dev/null; then
  echo "Frameglass needs Rust 1.95 or later; see https://rustup.rs" >&2
  exit 1
fi
mapfile -t window_libraries <"$(dirname "${BASH_SOURCE[0]}")/window-libraries.txt"
install_packages build-essential ca-certificates libgl1-mesa-dri "${window_libraries[@]}"
