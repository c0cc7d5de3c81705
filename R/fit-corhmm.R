#' Fit a model as corHMM does
#'
#' Takes the arguments of `corHMM::corHMM()`, with their meanings, order and defaults, and returns
#' an object with its fields, its order of states and its numbering of parameters.
#'
#' @section Differences from corHMM 2.10.4:
#' * The rate bounds follow the tree unless they are given. corHMM's cap of 100 is far too low for
#'   trees in substitutions per site.
#' * Short branches are never raised, in the likelihood or in the reconstruction.
#' * An unknown tip's joint state is the most probable one given its parent.
#' * `lewis.asc.bias` divides the likelihood by the probability that a character varies. corHMM
#'   multiplies by another quantity.
#' * Rate classes are put in order of falling rate after the fit, so `p` may be in any order.
#' * `NA` is unknown, like `"?"`. Bad input is an error, never a returned message or a likelihood of
#'   -1e6.
#'
#' @param phy,data A tree, and a data frame of tip names and then characters. States are the sorted
#'   cells, always split at `&`.
#' @param rate.cat The number of rate classes.
#' @param rate.mat,model An index matrix over all states, or else `"ARD"`, `"SYM"` or `"ER"`.
#' @param node.states `"marginal"`, `"joint"`, `"scaled"` or `"none"`.
#' @param fixed.nodes Whether the node labels hold state numbers to fix, with `NA` for the other
#'   nodes.
#' @param p Parameters to use without fitting: any estimated tip fog, then the rates.
#' @param root.p `"yang"`, `"maddfitz"`, `NULL` for flat, or probabilities.
#' @param tip.fog Probabilities that sum to under 1: for each state, or one for all, the likelihood
#'   of that state at a tip reported in another. Or whole numbers, which say which states share an
#'   estimated one.
#' @param ip,fog.ip Starting values. If `ip` is given, it is the only start, as in corHMM.
#' @param nstarts More starts than the search makes anyway, if it is 8 or more. They are fixed, not
#'   random.
#' @param get.tip.states Whether `tip.states` holds marginal probabilities, not the data.
#' @param lewis.asc.bias Whether only characters that vary were sampled.
#' @param collapse Whether to leave out the combinations of states that no row allows.
#' @param lower.bound,upper.bound Bounds on the rates.
#' @param return.devfun Whether `devfun` is a function of log parameters `p` that gives minus the
#'   log-likelihood.
#' @param n.cores,opts,use_RTMB,verbose Accepted, and without effect on the result: see
#'   [jointasr-package] for threads.
#' @return An object of class `corhmm`, as from [as_corhmm()].
#' @examples
#' outbreak <- example_outbreak()
#' fit_corhmm(outbreak$phy, outbreak$data[c("isolate", "phenotype")], rate.cat = 1)
#' @export
# nolint start: object_name_linter.
fit_corhmm <- function(
  phy, data, rate.cat, rate.mat = NULL, model = "ARD", node.states = "marginal",
  fixed.nodes = FALSE, p = NULL, root.p = "yang", tip.fog = NULL, ip = NULL, fog.ip = 0.01,
  nstarts = 0, n.cores = 1, get.tip.states = FALSE, lewis.asc.bias = FALSE, collapse = TRUE,
  lower.bound = NULL, upper.bound = NULL, opts = NULL, return.devfun = FALSE, use_RTMB = FALSE,
  verbose = TRUE
) {
  # nolint end
  if (missing(rate.cat)) {
    abort("argument", "`rate.cat`, the number of rate classes, must be given.")
  }
  check_choice(node.states, corhmm_reconstructions)
  phy <- check_phylo(phy)
  if (is.matrix(data) || is.data.frame(data)) {
    data <- as.data.frame(data)
  }
  observed <- corhmm_observe(phy, data, check_flag(collapse))
  rules <- corhmm_rules(rate.mat, model, check_count(rate.cat))
  fixed <- if (check_flag(fixed.nodes)) fixed_by_labels(phy$node.label, phy, observed$states)
  phy$node.label <- NULL
  problem <- new_problem(phy, observed, rules, corhmm_root(root.p), fixed)
  numbers <- if (is.null(rate.mat)) {
    seq_along(problem$lower)
  } else {
    sort(unique(rules$matrix[problem$index > 0]))
  }
  problem <- add_corhmm_fog(bound_rates(problem, lower.bound, upper.bound), tip.fog)
  problem$variable_only <- check_flag(lewis.asc.bias)
  fit <- if (is.null(p)) {
    start <- if (!is.null(ip)) {
      c(rep_len(ip, max(numbers))[numbers], rep(fog.ip, length(problem$error_slopes)))
    }
    n_starts <- if (!is.null(ip)) {
      0
    } else if (check_count(nstarts, 0) >= 8) {
      nstarts + 48
    }
    fit <- solve_problem(hold_if_invariant(problem, observed), start, n_starts)
    if (is.null(rate.mat)) order_classes(fit) else fit
  } else {
    solve_problem(hold_parameters(problem, p, numbers))
  }
  result <- new_corhmm(
    fit, data, reconstruction_fields(fit, node.states, check_flag(get.tip.states)), collapse,
    match.call()
  )
  result$data.legend <- observed$legend
  if (!is.null(colnames(rate.mat))) {
    dimnames(result$solution) <- rep(list(colnames(rate.mat)), 2)
  }
  if (check_flag(return.devfun)) {
    result$devfun <- deviance_function(problem, numbers, result$args.list$p)
  }
  result
}

# corHMM takes its states from every row of the table, whether or not it is in the tree.
corhmm_observe <- function(phy, data, collapse) {
  if (!is.data.frame(data) || ncol(data) < 2) {
    refuse("data", "a data frame of tip names and characters", data)
  }
  code <- function(cells, name) {
    levels <- levels(as.factor(cells))
    states <- unique(trim(unlist(strsplit(levels[!is_unknown(levels)], "&", fixed = TRUE))))
    check_state_count(length(states), paste("The character", quoted(name)))
    if (length(states) == 0) {
      abort("data", "No tip has a known state for the trait ", quoted(name), ".")
    }
    # One more cell, which is unknown, serves the tips that have no row.
    code_trait(c(as.character(cells), NA), name, states)
  }
  observed <- combine_traits(Map(code, data[-1], names(data)[-1]))
  in_rows <- observed$pattern[seq_len(nrow(data))]
  if (collapse) {
    kept <- rowSums(observed$allows[, unique(in_rows), drop = FALSE]) > 0
    observed[c("states", "allows", "traits")] <- list(
      observed$states[kept], observed$allows[kept, , drop = FALSE],
      observed$traits[kept, , drop = FALSE]
    )
  }
  legend <- joined_alternatives(observed$allows)
  observed$legend <- new_table(list(sp = data[[1]], d = legend[in_rows]))
  rows <- match_tips(phy$tip.label, as_text(data[[1]]), list(in_rows))
  observed$pattern <- observed$pattern[replace(rows, is.na(rows), nrow(data) + 1L)]
  observed
}

corhmm_rules <- function(rate_mat, model, n_classes) {
  rules <- rate_rules(
    if (is.null(rate_mat)) {
      check_choice(model, c("ARD", "SYM", "ER"))
    } else {
      unname(as.matrix(rate_mat))
    },
    NULL,
    n_classes
  )
  rules$states <- NULL
  rules
}

bound_rates <- function(problem, lower, upper) {
  if (!is.null(lower)) {
    problem$lower[] <- check_number(lower, 0, 1e300, "lower.bound")
  }
  # corHMM's users write 1e50 or Inf for no bound, and past ours the likelihood is flat.
  if (
    !is.null(upper) &&
      check_number(upper, lower %||% 0, name = "upper.bound") * mean(problem$phy$edge.length) < 1e6
  ) {
    problem$upper[] <- upper
  }
  problem
}

add_corhmm_fog <- function(problem, fog) {
  if (is.null(fog)) {
    return(problem)
  }
  k <- length(problem$observed_states)
  if (!is.numeric(fog) || anyNA(fog) || any(fog < 0) || !length(fog) %in% c(1, k)) {
    refuse("tip.fog", paste("one number, or one for each of the", k, "states"), fog)
  }
  if (sum(fog) < 1) {
    return(add_fog(problem, rep_len(fog, k)))
  }
  groups <- match(rep_len(fog, k), sort(unique(fog)))
  problem$fog_groups <- groups
  add_fog(problem, rep(1e-9, max(groups)), rep(min(0.5, 1 / (k - 1)), max(groups)), groups)
}

# `numbers` are corHMM's for our rates: an index matrix may skip some.
hold_parameters <- function(problem, p, numbers) {
  n_fog <- max(0, problem$fog_groups)
  if (!is.numeric(p) || length(p) != n_fog + max(0, numbers) || !all(is.finite(p) & p >= 0)) {
    refuse("p", paste(n_fog + max(0, numbers), "parameters of 0 or more"), p)
  }
  values <- c(p[n_fog + numbers], p[seq_len(n_fog)])
  problem$lower[seq_along(values)] <- problem$upper[seq_along(values)] <- values
  problem
}

deviance_function <- function(problem, numbers, fitted) {
  force(problem)
  force(numbers)
  force(fitted)
  function(p = fitted) {
    held <- hold_parameters(problem, exp(p), numbers)
    -optimise_problem(held, search_input(held))$loglik
  }
}

# corHMM numbers rate classes from the fastest, by the first rate within each.
order_classes <- function(fit) {
  k <- length(fit$observed_states)
  first_states <- (seq_len(fit$rate_classes) - 1) * k
  first_cell <- which(fit$index[seq_len(k), seq_len(k)] > 0, arr.ind = TRUE)
  if (fit$rate_classes == 1 || nrow(first_cell) == 0) {
    return(fit)
  }
  speed <- fit$Q[cbind(first_states + first_cell[1, 1], first_states + first_cell[1, 2])]
  moved <- rep(first_states[order(-speed)], each = k) + seq_len(k)
  if (is.numeric(fit$root) && any(fit$root[moved] != fit$root)) {
    return(fit)
  }
  rates <- seq_len(max(fit$index))
  renumbered <- c(
    fit$index[moved, moved][match(rates, fit$index)], seq_along(fit$error_slopes) + length(rates)
  )
  fit$parameters[] <- fit$parameters[renumbered]
  fit$status[] <- fit$status[renumbered]
  fit$Q[] <- fit$Q[moved, moved]
  fit$root_prior[] <- fit$root_prior[moved]
  fit
}
