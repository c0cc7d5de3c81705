# A corhmm object as a markov_fit at the same rates, without corHMM.

corhmm_model <- "corHMM's rates"

fit_from_corhmm <- function(res) {
  needed <- c("phy", "solution", "data.legend", "rate.cat")
  absent <- if (is.list(res)) needed[vapply(res[needed], is.null, NA)] else needed
  if (length(absent) > 0) {
    abort("damaged", "The corhmm object lacks ", listed(absent), ".")
  }
  phy <- check_phylo(res$phy)
  phy$node.label <- NULL
  solution <- check_square(res$solution, "solution")
  diag(solution) <- NA
  rules <- rate_rules(NULL, unname(solution), res$rate.cat)
  observed <- corhmm_observations(res, phy, solution)
  # `phy` has the reconstruction as its labels; those that corHMM held fixed are in `args.list`.
  fixed <- fixed_by_labels(res$args.list$phy$node.label, phy, observed$states)
  problem <- new_problem(phy, observed, rules, corhmm_root(res$root.p), fixed)
  fog <- res$tip.fog.probs %||% stored_fog(res$args.list$liks, problem)
  if (any(fog > 0)) {
    problem <- add_fog(problem, fog[seq_along(observed$states)])
  }
  problem$model <- corhmm_model
  solve_problem(problem)
}

corhmm_root <- function(root) {
  if (is.null(root)) {
    "flat"
  } else if (!is.character(root)) {
    unname(root)
  } else if (root[1] == "yang") {
    "stationary"
  } else {
    "fitzjohn"
  }
}

# corHMM's legend holds each tip's states as indices joined by "&".
corhmm_observations <- function(res, phy, solution) {
  k <- nrow(solution) %/% res$rate.cat
  states <- (rownames(solution) %||% as.character(seq_len(k)))[seq_len(k)]
  if (res$rate.cat > 1) {
    states <- sub("^R1 ", "", states)
  }
  cells <- as.character(res$data.legend[[2]])[match(phy$tip.label, res$data.legend[[1]])]
  coded <- code_trait(cells, "data.legend", as.character(seq_len(k)))
  trait_names <- names(res$data)[-1]
  parts <- strsplit(states, "|", fixed = TRUE)
  traits <- if (length(trait_names) > 1 && all(lengths(parts) == length(trait_names))) {
    lapply(seq_along(trait_names), function(i) vapply(parts, `[`, "", i))
  } else {
    trait_names <- paste(trait_names %||% "trait", collapse = "|")
    list(states)
  }
  coded$states <- states
  coded$traits <- new_table(stats::setNames(traits, trait_names))
  coded
}

fixed_by_labels <- function(labels, phy, states) {
  at <- which(!is.na(labels) & labels != "")
  if (length(at) == 0) {
    return(NULL)
  }
  fixed <- states[match(labels[at], seq_along(states))]
  if (anyNA(fixed)) {
    abort(
      "argument", "Node labels that fix nodes must be NA or state numbers from 1 to ",
      length(states), "."
    )
  }
  stats::setNames(fixed, inner_nodes(phy)[at])
}

# A given tip fog survives only in the tip likelihoods, at the states that a tip was not reported
# in.
stored_fog <- function(liks, problem) {
  if (
    !is.matrix(liks) || ncol(liks) != length(problem$states) || nrow(liks) < n_tips(problem$phy)
  ) {
    return(NULL)
  }
  evidence <- problem$evidence
  first_tip <- match(seq_len(ncol(evidence$support)), evidence$tip_pattern)
  fog <- t(liks[first_tip, , drop = FALSE]) * (evidence$support == 0)
  apply(fog, 1, max, 0, na.rm = TRUE)
}

# corHMM's tip fog: each state that a tip was not reported in takes its fog from the reported ones.
# `group` says which parameter each observed state has.
add_fog <- function(problem, lower, upper = lower, group = seq_along(lower)) {
  support <- problem$evidence$support
  problem$error_slopes <- lapply(seq_along(lower), function(parameter) {
    fogged <- (support == 0) * rep_len(group == parameter, nrow(support))
    slopes <- fogged - support * rep(colSums(fogged) / problem$rate_classes, each = nrow(support))
    slopes[, problem$evidence$fixed_pattern] <- 0
    slopes
  })
  problem$lower <- c(problem$lower, unname(lower))
  problem$upper <- c(problem$upper, unname(upper))
  problem
}
