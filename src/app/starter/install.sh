# shellcheck shell=bash
# Puts routeval in $ROUTEVAL_ROOT/bin: the release's binary if it can be fetched, else one built from source.
set -euo pipefail
version=$ROUTEVAL_VERSION root=$ROUTEVAL_ROOT release=${ROUTEVAL_RELEASE:-} pinned=${ROUTEVAL_SHA256:-}
git=${ROUTEVAL_GIT:-} rev=${ROUTEVAL_REV:-} checkout=${ROUTEVAL_CHECKOUT:-}
fail() { echo "error: $*" >&2; exit 2; }
fetch() { curl --fail --silent --show-error --location --retry 3 --connect-timeout 20 "${release%/}/$1" >"$work/$1"; }
case "$(uname -s) $(uname -m)" in
  "Linux x86_64" | "Linux aarch64") target=$(uname -m)-unknown-linux-gnu.tar.gz ;;
  "Darwin arm64") target=aarch64-apple-darwin.tar.gz ;;
  "Darwin x86_64") target=x86_64-apple-darwin.tar.gz ;;
  *_NT-*) target=x86_64-pc-windows-msvc.zip ;;
  *) target=$(uname -m)-$(uname -s).tar.gz ;;
esac
archive=routeval-v$version-$target wanted="$version $target $release $pinned $git $rev"
[ "$(cat "$root/source" 2>/dev/null)" != "$wanted" ] || exit 0 # the cache had it
[ -z "$pinned" ] || [ -n "$release" ] || fail "there is a checksum, but no release to check. Name one, or remove it."
rm -f "$root/source" "$root"/bin/routeval*
mkdir -p "$root/bin"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

if [ -n "$release" ] && fetch "$archive"; then
  # From here on nothing falls back: a release that is not what it should be must be looked into.
  [ -n "$pinned" ] || fetch SHA256SUMS || fail "$release has no SHA256SUMS. Add it, or give the archive's checksum."
  expected=${pinned:-$(tr -d '*\r' <"$work/SHA256SUMS" | awk -v name="$archive" '$2 == name { print $1 }')}
  actual=$(if command -v sha256sum >/dev/null; then sha256sum; else shasum -a 256; fi <"$work/$archive" | cut -c -64)
  [ "$actual" = "$(echo "$expected" | tr A-F a-f)" ] ||
    fail "checksum mismatch: $archive has $actual, not ${expected:-one that SHA256SUMS lists}. Check who changed the release."
  (cd "$work" && case $archive in *.zip) unzip -q "$archive" ;; *) tar xzf "$archive" ;; esac)
  cp "$work"/routeval-v*/routeval* "$root/bin"
else
  [ -n "$git$checkout" ] || fail "cannot fetch $archive from '$release', and there is no Git URL to build from. Correct one."
  command -v cargo >/dev/null || fail "no release was fetched, and building needs Rust. Install it, or name a release."
  echo "No release was fetched, so routeval is built from ${git:-$checkout}. That takes some minutes." >&2
  if [ -z "$git" ]; then
    from=(--path "$checkout")
  elif [ -n "$rev" ]; then
    from=(--git "$git" --rev "$rev")
  elif git ls-remote --exit-code --tags -- "$git" "v$version" >/dev/null; then
    from=(--git "$git" --tag "v$version")
  else
    from=(--git "$git")
  fi
  CARGO_NET_GIT_FETCH_WITH_CLI=true cargo install routeval --locked --force --version "$version" --root "$root" "${from[@]}"
fi
[ "$("$root/bin/routeval" --version)" = "routeval $version" ] || fail "this is no routeval $version that runs here. Check the release."
echo "$wanted" >"$root/source"
