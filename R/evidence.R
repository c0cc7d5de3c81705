# What Rust reads about tips and fixed nodes, over the model's states, rate classes included.

# `support` is what each tip was reported as, and `likelihood` the same with tip error applied.
new_evidence <- function(observed, n_classes, phy, fixed_nodes = NULL) {
  allows <- observed$allows
  fixed <- integer()
  if (length(fixed_nodes) > 0) {
    claim <- read_claim(fixed_nodes, phy, observed$states, "fixed_nodes")
    fixed <- claim$nodes
    if (any(fixed <= n_tips(phy))) {
      abort("argument", "`fixed_nodes` must name internal nodes, not tips.")
    }
    allows <- cbind(allows, claim$allows)
  }
  if (n_classes > 1) {
    allows <- allows[rep(seq_len(nrow(allows)), n_classes), , drop = FALSE]
  }
  list(
    support = allows, likelihood = allows, tip_pattern = observed$pattern, fixed_node = fixed,
    fixed_pattern = ncol(observed$allows) + seq_along(fixed)
  )
}

# How each likelihood grows with the probability that a tip is reported as another state, chosen
# evenly.
even_error_slopes <- function(evidence, n_classes) {
  support <- evidence$support
  k <- nrow(support) / n_classes
  others <- rep(colSums(support) / n_classes, each = nrow(support)) - support
  slopes <- others / max(k - 1, 1) - support * (k > 1)
  slopes[, evidence$fixed_pattern] <- 0
  list(slopes)
}

with_tip_error <- function(evidence, slopes, errors) {
  for (i in seq_along(slopes)) {
    evidence$likelihood <- pmax(evidence$likelihood + errors[i] * slopes[[i]], 0)
  }
  evidence
}

# For each observed state, the likelihoods if every tip that is not unknown had shown it.
constant_patterns <- function(evidence, n_classes) {
  support <- evidence$support
  k <- nrow(support) / n_classes
  check_memory(8 * k * length(support), "The correction for `variable_only`")
  unknown <- colSums(support > 0) == nrow(support)
  lapply(seq_len(k), function(state) {
    patterns <- matrix(as.double(seq_len(k) == state), nrow(support), ncol(support))
    patterns[, unknown] <- 1
    patterns
  })
}
