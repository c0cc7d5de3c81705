# From a problem to a fit: the search in Rust, and what it has to report.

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
  for (text in fit_warnings(fit)) {
    warn(text)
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
        "the model has too many rates. Do not interpret them."
      )
    }
  )
}

# Rates that are not identified do not spoil a comparison of likelihoods.
without_fit_warnings <- function(code, quiet) {
  withCallingHandlers(
    code,
    jointasr_warning = function(w) {
      if (quiet || grepl("not identified by", conditionMessage(w))) invokeRestart("muffleWarning")
    },
    jointasr_message = function(m) if (quiet) invokeRestart("muffleMessage")
  )
}
