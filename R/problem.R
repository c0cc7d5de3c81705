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
    rules$name <- check_choice(model, c("ER", "SYM", "ARD", "F81"))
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
    codes <- lapply(observed$traits, function(x) match(x, unique(x)))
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

# The fields that Rust's read_model() takes.
model_input <- function(problem) {
  root <- problem$root
  list(
    index = problem$index,
    n_rates = max(problem$index),
    root = if (identical(root, "flat")) rep(1, length(problem$states)) else root,
    error_slopes = problem$error_slopes,
    constant_patterns = if (problem$variable_only) {
      constant_patterns(problem$evidence, problem$rate_classes)
    } else {
      list()
    }
  )
}

# The problem with its tips as reported: Rust applies the tip errors while it fits them.
without_tip_error <- function(problem) {
  problem$evidence$likelihood <- problem$evidence$support
  problem
}

search_input <- function(problem, starts = list(), n_starts = NULL, max_steps = 5000) {
  list(
    lower = problem$lower, upper = problem$upper, starts = starts,
    n_starts = if (!is.null(n_starts)) check_count(n_starts, 0, 1e5),
    max_steps = check_count(max_steps)
  )
}

optimise_problem <- function(problem, search, diagnose = FALSE) {
  call_rust(
    rs_fit, fit = without_tip_error(problem), model = model_input(problem), search = search,
    diagnose = diagnose, .label = "Fitting rates"
  )
}

check_start <- function(start, problem) {
  if (is.null(start)) {
    return(list())
  }
  n <- length(problem$lower)
  if (!is.numeric(start) || !length(start) %in% c(1, n) || !all(is.finite(start) & start >= 0)) {
    refuse("start", paste("one rate, or", n, "in the order of coef()"), start)
  }
  list(rep_len(as.double(start), n))
}

solve_problem <- function(problem, start = NULL, n_starts = NULL, max_steps = 5000) {
  search <- search_input(problem, check_start(start, problem), n_starts, max_steps)
  found <- optimise_problem(problem, search, diagnose = TRUE)
  fit <- new_fit(problem, found)
  if (length(found$conflicts) > 0) {
    inform(
      "Tips disagree at distance zero: ", listed(fit$phy$tip.label[found$conflicts], 10),
      ". The zero lengths between them count as ", signif(found$raised_length, 3),
      "; set `min_branch_length` to change that."
    )
  }
  for (problem in fit_warnings(fit)) {
    warn(problem)
  }
  fit
}

new_fit <- function(problem, found) {
  n_rates <- max(problem$index)
  errors <- found$parameters[seq_along(found$parameters) > n_rates]
  error_names <- if (length(errors) == 1) {
    "tip error"
  } else {
    paste("tip error", seq_along(errors), recycle0 = TRUE)
  }
  names <- c(rate_names(problem$index, problem$states), error_names)
  problem <- without_tip_error(unclass(problem))
  problem$evidence <- with_tip_error(problem$evidence, problem$error_slopes, errors)
  answers <- list(
    loglik = found$loglik, Q = rate_matrix(problem$index, found$parameters, problem$states),
    root_prior = stats::setNames(found$root_prior, problem$states),
    parameters = stats::setNames(found$parameters, names),
    status = stats::setNames(found$status, names), covariance = found$covariance,
    converged = found$converged, steps = found$steps, n_starts = found$n_starts
  )
  new_result(c(answers, problem[!names(problem) %in% names(answers)]), "markov_fit")
}

fit_warnings <- function(fit) {
  vague <- names(fit$status)[fit$status %in% c("not identified", "at upper bound")]
  c(
    if (!fit$converged) {
      paste0(
        "The fit did not converge in ", counted(fit$steps, "step"),
        ". Raise `max_steps`, or use a model with fewer rates."
      )
    },
    if (length(vague) > 0) {
      paste0(
        counted(length(vague), "rate is", "rates are"), " not identified by the data: ",
        listed(vague),
        ". Very different values fit as well, as when a trait changes too fast for the tree or ",
        "the ", "model has too many rates. Do not interpret them."
      )
    }
  )
}
