# Summaries of numbers that several topics share.

log_sum_exp <- function(x) {
  top <- max(x, -Inf)
  if (is.finite(top)) top + log(sum(exp(x - top))) else top
}

# With equal weights the median is R's own: a tie for the middle takes the mean of both sides.
weighted_summary <- function(values, weights, level) {
  kept <- which(!is.na(values) & weights > 0)
  kept <- kept[order(values[kept])]
  values <- values[kept]
  weights <- weights[kept] / sum(weights[kept])
  at <- function(share) values[min(length(values), findInterval(share, cumsum(weights)) + 1)][1]
  tail <- (1 - level) / 2
  c(
    mean = if (length(values) > 0) sum(values * weights) else NA,
    median = (at(0.5 - 1e-12) + at(0.5 + 1e-12)) / 2, min = values[1], max = rev(values)[1],
    lower = at(tail + 1e-12), upper = at(1 - tail - 1e-12)
  )
}

mix_matrices <- function(matrices, weights) {
  total <- 0
  for (i in which(weights > 0)) {
    total <- total + weights[i] * matrices[[i]]
  }
  total
}
