# 52 bits from R's generator, so that set.seed() governs Rust's streams.
draw_seed <- function() {
  sum(floor(stats::runif(2) * 2^26) * c(2^26, 1))
}

# Evaluates `code` under a seed of its own, and leaves R's generator as it was.
with_seed <- function(seed, code) {
  if (!exists(".Random.seed", globalenv())) {
    stats::runif(1)
  }
  former <- get(".Random.seed", globalenv())
  on.exit(assign(".Random.seed", former, globalenv()))
  set.seed(seed, "Mersenne-Twister", "Inversion", "Rejection")
  code
}
