#!/usr/bin/env bash
# Builds a source tarball that carries its crates, and checks it as CRAN would, with no network.
set -euo pipefail

stage=$PWD/.build/release
rm -rf "$stage"
mkdir -p "$stage/jointasr" "$stage/repository/src/contrib"
git ls-files -z | xargs -0 tar -cf - | tar -xf - -C "$stage/jointasr"

cd "$stage/jointasr/src/rust"
cargo vendor --quiet --locked vendor
tar -cJf vendor.tar.xz vendor
rm -rf vendor
{
  echo "A source release carries these Rust crates, each under its own licence."
  cargo metadata --locked --format-version 1 | Rscript -e '
    crates <- jsonlite::fromJSON(file("stdin"))$packages
    crates <- crates[!is.na(crates$source), ]
    authors <- vapply(crates$authors, function(x) paste(sub(" *<.*", "", x), collapse = ", "), "")
    authors[authors == ""] <- "its contributors"
    cat(paste0("\n", crates$name, " ", crates$version, " (", crates$license, "): ", authors), "\n", sep = "")'
} >../../inst/AUTHORS

cd "$stage"
R CMD build jointasr

# An empty repository stands in for CRAN and Bioconductor.
touch repository/src/contrib/PACKAGES
repository=file://$stage/repository
echo "options(repos = stats::setNames(rep('$repository', 4), c('CRAN', 'BioCsoft', 'BioCann', 'BioCexp')))" >profile.R
env -u CARGO_TARGET_DIR R_PROFILE_USER="$stage/profile.R" R_CRAN_WEB="$repository" R_CRAN_SRC="$repository" \
  _R_CHECK_CRAN_INCOMING_REMOTE_=false _R_CHECK_SYSTEM_CLOCK_=false \
  R CMD check --as-cran --no-manual jointasr_*.tar.gz
ls -l "$stage"/jointasr_*.tar.gz
! grep -E '^Status:.*(ERROR|WARNING)' jointasr.Rcheck/00check.log
