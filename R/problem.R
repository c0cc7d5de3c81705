# A problem is a fit without its answers: the tree, the evidence, the model and the bounds.
# Each field of a problem is a field of the fit too, so a fit can be solved again.

rate_rules <- function(
  model, q, rate_classes, ordered = FALSE, irreversible = FALSE, independent = FALSE
) {
  rules <- list(
    n_classes = check_count(rate_classes, upper = max_states / 2), ordered = check_flag(ordered),
    irreversible = check_flag(irreversible), independent = check_flag(independent)
  )
  if (!is.null(q)) {
    rules[c("name", "matrix")] <- list("given Q", check_rate_matrix(q))
  } else if (is.matrix(model)) {
    rules[c("name", "matrix")] <- list("index matrix", check_index_matrix(model))
  } else {
    rules$name <- check_choice(model, named_models)
  }
  if (!is.null(rules$matrix) && (ordered || irreversible || independent)) {
    abort(
      "model",
      "`ordered`, `irreversible` and `independent` apply to a named `model`, not to a matrix."
    )
  }
  if (rules$n_classes == 1) {
    rules$states <- rownames(rules$matrix)
  }
  rules
}

new_problem <- function(phy, observed, rules, root, fixed_nodes = NULL) {
  n_classes <- rules$n_classes
  check_state_count(
    length(observed$states) * n_classes, "With its rate classes, the model", "Use fewer."
  )
  states <- class_states(observed$states, n_classes)
  given <- NULL
  if (rules$name == "given Q") {
    q <- align_matrix(rules$matrix, states, "Q")
    index <- number_rates(q)
    given <- q[match(seq_len(max(index)), index)]
  } else {
    index <- model_index(rules, observed, states)
  }
  bounds <- as.double(given %||% rep(NA, max(index)))
  traits <- c("ordered", "irreversible", "independent")
  list(
    phy = phy, states = states, observed_states = observed$states, traits = observed$traits,
    rate_classes = n_classes,
    model = paste(c(rules$name, traits[unlist(rules[traits])]), collapse = ", "), index = index,
    root = check_root(root, states, observed$states, rules$states),
    evidence = new_evidence(observed, n_classes, phy, fixed_nodes), error_slopes = list(),
    variable_only = FALSE, lower = bounds, upper = bounds
  )
}

model_index <- function(rules, observed, states) {
  if (is.null(rules$matrix)) {
    codes <- trait_codes(observed$traits)
    index <- observed_index(rules$name, codes, rules$ordered, rules$irreversible, rules$independent)
  } else if (nrow(rules$matrix) == length(states)) {
    return(number_rates(align_matrix(rules$matrix, states, "model")))
  } else {
    index <- number_rates(align_matrix(rules$matrix, observed$states, "model"))
  }
  with_rate_classes(index, rules$n_classes)
}

# A name, or a probability for each state. `default_names` is the order of an unnamed vector.
check_root <- function(root, states, observed_states, default_names = NULL) {
  if (is.character(root)) {
    names <- c(
      flat = "flat", stationary = "stationary", fitzjohn = "fitzjohn", yang = "stationary",
      maddfitz = "fitzjohn"
    )
    if (!is_string(root) || !root %in% names(names)) {
      abort(
        "root", "`root` must be one of ", listed(unique(names)), ", or probabilities, not ",
        described(root), "."
      )
    }
    return(names[[root]])
  }
  over <- if (length(root) == length(states)) states else observed_states
  if (is.null(names(root)) && setequal(default_names, over) && length(root) == length(over)) {
    names(root) <- default_names
  }
  usable <- is.numeric(root) &&
    length(root) == length(over) &&
    all(is.finite(root) & root >= 0) &&
    sum(root) > 0 &&
    setequal(names(root) %||% over, over)
  if (!usable) {
    abort("root", "`root` must give a probability for each of the states ", listed(states, 10), ".")
  }
  root <- rep_len(unname(if (is.null(names(root))) root else root[over]), length(states))
  root / sum(root)
}

add_tip_error <- function(problem, tip_error) {
  if (identical(tip_error, "estimate")) {
    bounds <- c(1e-10, 0.5)
  } else if (is_number(tip_error) && tip_error >= 0 && tip_error < 1) {
    bounds <- c(tip_error, tip_error)
  } else {
    refuse("tip_error", "a probability below 1, or \"estimate\"", tip_error)
  }
  if (bounds[2] > 0) {
    problem$error_slopes <- even_error_slopes(problem$evidence, problem$rate_classes)
    problem$lower <- c(problem$lower, bounds[1])
    problem$upper <- c(problem$upper, bounds[2])
  }
  problem
}

# Left free, the rates into the one state seen would grow without limit, and invent changes.
hold_if_invariant <- function(problem, observed) {
  state <- shared_state(observed)
  if (is.null(state) || length(problem$evidence$fixed_node) > 0) {
    return(problem)
  }
  if (problem$variable_only) {
    abort("data", "The trait does not vary, so `variable_only` cannot be TRUE.")
  }
  if (problem$model != "given Q") {
    inform(
      "The trait does not vary: every known tip is ", quoted(state), ". The fit has no changes."
    )
    problem$lower[is.na(problem$lower)] <- 1e-12 / sum(problem$phy$edge.length)
    problem$upper <- problem$lower
  }
  problem
}
