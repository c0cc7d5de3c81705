#!/bin/sh
# Builds libjointasr.a in src/, for the target given or else this machine's. Set CARGO_TARGET_DIR to
# a folder outside src/ to keep Rust's work between builds.
set -e
target=$1
export PATH="$PATH:$HOME/.cargo/bin" CARGO_TARGET_DIR="${CARGO_TARGET_DIR:-rust/target}"
set -- --lib --release --locked --jobs 2 --manifest-path rust/Cargo.toml ${target:+--target "$target"}

# A release carries its crates, and writes nothing outside its own folder.
if [ -f rust/vendor.tar.xz ]; then
  tar -xJf rust/vendor.tar.xz -C rust
  export CARGO_HOME="$PWD/rust/cargo-home"
  set -- "$@" --offline --config 'source.crates-io.replace-with="vendored"' \
    --config 'source.vendored.directory="rust/vendor"'
fi
cargo build "$@"
cp "$CARGO_TARGET_DIR/${target:+$target/}release/libjointasr.a" .
