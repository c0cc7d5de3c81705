# Sourced by ./run, which sets $root. Provides R, its packages and Rust: from environment.yml where
# there is a conda, else from apt, else by naming them. JOINTASR_INSTALLER=apt skips conda.

r_packages="ape cli data.table dbscan future jsonlite phytools proxy testthat tibble withr codetools knitr lintr roxygen2"
rust_minor=$(sed -n 's/^rust-version = "1\.\([0-9]*\)"/\1/p' "$root/src/rust/Cargo.toml")

run_with_conda() {
  local conda=$1 prefix=${XDG_CACHE_HOME:-$HOME/.cache}/jointasr/environment
  shift
  if ! cmp -s "$root/environment.yml" "$prefix/environment.yml"; then
    echo "Installing R and Rust into $prefix" >&2
    rm -rf "$prefix"
    "$conda" env create --yes --quiet --prefix "$prefix" --file "$root/environment.yml" >&2
    cp "$root/environment.yml" "$prefix/"
  fi
  if [ "$conda" = conda ]; then
    conda run --no-capture-output --prefix "$prefix" "$@"
  else
    "$conda" run --prefix "$prefix" "$@"
  fi
}

has_rust() {
  local minor
  minor=$(rustc --version 2>/dev/null | sed -n 's/^rustc 1\.\([0-9]*\).*/\1/p')
  command -v cargo >/dev/null && [ "${minor:-0}" -ge "$rust_minor" ]
}

has_r() {
  command -v make >/dev/null && command -v Rscript >/dev/null &&
    Rscript -e 'quit(status = !all(commandArgs(TRUE) %in% .packages(TRUE)))' $r_packages
}

# Debian and Ubuntu keep a recent Rust under other names than their default one.
apt_rust_packages() {
  local suffix minor
  for suffix in "" -web -1.93 -1.91 "-1.$rust_minor"; do
    minor=$(LC_ALL=C apt-cache policy "rustc$suffix" | sed -n 's/^ *Candidate: 1\.\([0-9]*\).*/\1/p' | head -n 1)
    if [ "${minor:-0}" -ge "$rust_minor" ]; then
      echo "rustc$suffix cargo$suffix rustfmt$suffix rust$suffix-clippy"
      return
    fi
  done
}

install_with_apt() {
  local sudo="" packages=""
  [ "$(id -u)" = 0 ] || sudo=sudo
  $sudo apt-get update -qq
  has_r || packages="r-base-dev $(printf 'r-cran-%s ' $r_packages)"
  has_rust || packages="$packages $(apt_rust_packages)"
  $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $packages >&2
}

find_rust() {
  local folder
  for folder in "$HOME/.cargo/bin" /usr/bin /usr/lib/rust-1.*/bin; do
    if ! has_rust && PATH=$folder:$PATH has_rust; then export PATH=$folder:$PATH; fi
  done
}

run_in_environment() {
  local conda
  for conda in micromamba mamba conda; do
    if [ "${JOINTASR_INSTALLER:-}" != apt ] && command -v "$conda" >/dev/null; then
      run_with_conda "$conda" "$@"
      return
    fi
  done
  find_rust
  if ! { has_r && has_rust; } && command -v apt-get >/dev/null; then
    install_with_apt
    find_rust
  fi
  if ! { has_r && has_rust; }; then
    has_rust || echo "Install Rust 1.$rust_minor or later, from https://rustup.rs." >&2
    has_r || echo "Install R 4.2 or later, a C compiler, make, and the R packages: $r_packages." >&2
    echo "Or install micromamba, and this script will do the rest." >&2
    exit 1
  fi
  "$@"
}
