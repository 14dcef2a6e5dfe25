#!/bin/sh
# Downloads Countersign for this machine, checks it, and puts it in ~/.local/bin.
#
# COUNTERSIGN_RELEASE_URL names the folder that has the archives, and COUNTERSIGN_INSTALL_DIR
# another place for the binary. `cargo xtask dist` fills in the two values below.
set -eu

VERSION='@VERSION@'
RELEASE_URL='@RELEASE_URL@'

fail() {
  echo "countersign: $1" >&2
  exit 1
}

platform() {
  case "$(uname -s) $(uname -m)" in
    "Linux x86_64") echo x86_64-unknown-linux-gnu ;;
    "Linux aarch64") echo aarch64-unknown-linux-gnu ;;
    "Darwin x86_64") echo x86_64-apple-darwin ;;
    "Darwin arm64") echo aarch64-apple-darwin ;;
    *) fail "There is no binary for $(uname -s) on $(uname -m)." ;;
  esac
}

check_sum() {
  if command -v sha256sum >/dev/null; then
    sha256sum -c "$1"
  else
    shasum -a 256 -c "$1"
  fi
}

# Nothing runs until the last line, so a download of this script that is cut off does nothing.
main() {
  url="${COUNTERSIGN_RELEASE_URL:-$RELEASE_URL}"
  folder="${COUNTERSIGN_INSTALL_DIR:-$HOME/.local/bin}"
  [ -n "$url" ] || fail "Set COUNTERSIGN_RELEASE_URL to the URL of the folder that has the archives."
  name="countersign-$VERSION-$(platform)"

  downloads="$(mktemp -d)"
  trap 'rm -rf "$downloads"' EXIT
  for file in "$name.tar.gz" "$name.tar.gz.sha256"; do
    curl -fsSL -o "$downloads/$file" "$url/$file" || fail "$url/$file cannot be downloaded."
  done
  (cd "$downloads" && check_sum "$name.tar.gz.sha256" >/dev/null 2>&1) ||
    fail "The archive does not match its checksum. Nothing was installed."
  tar -xzf "$downloads/$name.tar.gz" -C "$downloads"

  # A host that is running keeps its old binary, since the new one only takes its name.
  mkdir -p "$folder"
  cp "$downloads/$name/countersign" "$folder/.countersign.new"
  if ! "$folder/.countersign.new" --version >/dev/null; then
    rm "$folder/.countersign.new"
    fail "The binary does not run here. On Linux it needs glibc 2.28 or later."
  fi
  mv "$folder/.countersign.new" "$folder/countersign"

  echo "Countersign $VERSION is installed as $folder/countersign."
  case ":$PATH:" in
    *":$folder:"*) ;;
    *) echo "Add $folder to your PATH." ;;
  esac
}

main
