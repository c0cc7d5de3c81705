#' Sets of histories
#'
#' A history gives one state to each internal node, in ape's order. [best_history()],
#' [compute_joint_unc()], [enumerate_histories()] and [as_histories()] all return sets of class
#' `histories`. `length()` counts the histories of a set, `[` picks among them, and `$` or `[[`
#' gives the fields that `names()` lists.
#'
#' @section Fields:
#' States are indices into `states`, as in corHMM. An unknown or ambiguous tip is summed out of a
#' history's probability; where its state is shown, that is the most probable one given its parent.
#'
#' * `probability`, `log_probability`: P(history | data), exact. The first underflows on large
#'   trees.
#' * `lnliks`: log P(history, data), with the root prior.
#' * `count`: how often each history was drawn; `NA` if they were not drawn.
#' * `weight`: sums to one, and is what every summary uses. It follows `count` for draws and
#'   `probability` for an enumeration, and is equal for a user's matrix.
#' * `state_df`, `tip_state_df`: histories by internal nodes, and by tips.
#' * `sampled_joints`: a list with the `tip.states`, `anc.states` and `lnlik` of each history.
#' * `best_joint` (`lik.anc.states`, `lik.tip.states`) and `best_lnlik`: the best of all histories,
#'   whether or not it is in the set. `n_tied` histories are as probable as it.
#' * `mass`: the probability that the true history is in the set.
#' * `states`, `fit`: the state names, and the `markov_fit`.
#'
#' Histories are stored as their differences from the best one. The tables are built each time they
#' are asked for, so keep one in a variable if you use it in a loop.
#'
#' @param x,object A `histories` object.
#' @param i Which histories to keep, whose weights are then rescaled; for `[[`, a field's name.
#' @param nodes The internal nodes to give, by ape's number. By default, all.
#' @param row.names,optional,... Not used.
#' @return `as.matrix()` gives state indices, histories by internal nodes. `as.data.frame()` gives a
#'   row for each `history` and `node`, with the `state`'s name and the history's `weight`.
#'   `summary()` gives what [summary.markov_fit()] does, with `n_histories` and `mass`.
#' @examples
#' outbreak <- example_outbreak()
#' fit <- fit_markov(outbreak$phy, outbreak$data, trait = "phenotype")
#' histories <- enumerate_histories(fit, n = 100)
#' summary(histories)
#' histories$probability[1:3]
#' as.matrix(histories[1:3])[, 1:8]
#' @name histories
#' @order 1
NULL

# `made` comes from Rust's make_histories().
new_histories <- function(made, fit, method, weight, ...) {
  if (length(made$count) == 0) {
    made$count <- rep(NA_integer_, length(weight))
  }
  new_result(
    c(made, list(weight = weight / sum(weight), method = method, fit = fit, ...)), "histories"
  )
}

# Fields that are built when they are asked for, from the unclassed object.
history_fields <- list(
  best_joint = function(x) {
    list(
      lik.tip.states = tip_states(only_best(x), "long"), lik.anc.states = in_view(x$best, x$fit)
    )
  },
  best_lnlik = function(x) x$log_total + x$best_log_probability,
  sampled_joints = function(x) {
    fields <- list(
      tip.states = tip_states(x, "rows"), anc.states = node_states(x, "rows"),
      lnlik = history_fields$lnliks(x)
    )
    .mapply(list, fields, NULL)
  },
  state_df = function(x) node_states(x, "table"),
  tip_state_df = function(x) tip_states(x, "table"),
  lnliks = function(x) x$log_total + x$log_probability,
  count = function(x) x$count,
  probability = function(x) exp(x$log_probability),
  log_probability = function(x) x$log_probability,
  weight = function(x) x$weight,
  mass = function(x) exp(log_mass(x)),
  n_tied = function(x) x$n_tied,
  states = function(x) shown_states(x$fit),
  fit = function(x) x$fit
)

fixed_rate_fields <- c("best_joint", "best_lnlik", "sampled_joints", "lnliks", "n_tied")

# The best of all histories as a set of one: stored, it is the history with no differences.
only_best <- function(x) {
  fields <- c("store", "ends", "log_probability", "count", "weight", "method")
  best <- list(as.raw(0), 1, x$best_log_probability, NA_integer_, 1, "best")
  structure(replace(unclass(x), fields, best), class = "histories")
}

log_mass <- function(x) {
  min(0, log_sum_exp(x$log_probability[unique(call_rust(rs_first_equal, histories = x))]))
}

# Internal nodes x states: the share of the weight that has each state.
state_frequencies <- function(x, weight = x$weight) {
  node_matrix(call_rust(rs_frequencies, histories = x, weight = as.double(weight)), x$fit)
}

#' @export
length.histories <- function(x) length(.subset2(x, "ends"))

#' @export
names.histories <- function(x) {
  setdiff(names(history_fields), if (is_over_rates(x)) fixed_rate_fields)
}

#' @importFrom utils .DollarNames
#' @export
.DollarNames.histories <- function(x, pattern = "") grep(pattern, names(x), value = TRUE)

#' @export
`$.histories` <- function(x, name) x[[name]]

#' @rdname histories
#' @export
`[[.histories` <- function(x, i, ...) {
  if (is.numeric(i)) {
    i <- names(x)[i]
  }
  if (!is_string(i)) {
    refuse("i", "the name of a field", i)
  }
  if (is_over_rates(x) && i %in% fixed_rate_fields) {
    needs_fixed_rates(paste0("`", i, "`"))
  }
  build <- history_fields[[i]]
  if (is.null(build)) .subset2(x, i) else build(unclass(check_histories(x)))
}

#' @rdname histories
#' @export
`[.histories` <- function(x, i, ...) {
  if (missing(i)) {
    return(x)
  }
  if (is.character(i)) {
    return(sapply(i, function(name) x[[name]], simplify = FALSE))
  }
  rows <- seq_along(.subset2(check_histories(x), "ends"))[i]
  if (length(rows) == 0 || anyNA(rows)) {
    abort(
      "argument", "Pick at least one of the ", counted(length(x), "history", "histories"),
      ", and none beyond them."
    )
  }
  kept <- unclass(x)
  kept[c("store", "ends")] <- call_rust(rs_subset, histories = kept, rows = rows)
  per_history <- c("log_probability", "count", "weight")
  kept[per_history] <- lapply(kept[per_history], `[`, rows)
  weight <- if (kept$method == "enumeration") relative_probability(kept) else kept$weight
  kept$weight <- weight / sum(weight)
  class(kept) <- class(x)
  kept
}

# The number of one history; by default, of the most probable.
check_history <- function(history, x) {
  check_count(history %||% which.max(x$log_probability), upper = length(x), name = "history")
}

relative_probability <- function(x) exp(x$log_probability - max(x$log_probability))

#' @export
as.list.histories <- function(x, ...) x[names(x)]

#' @importFrom utils str
#' @export
str.histories <- function(object, ...) {
  say(
    " ", counted(length(object), "history", "histories"), " with the fields ",
    listed(names(object), 20, FALSE)
  )
}

#' @export
all.equal.histories <- function(target, current, ...) {
  all.equal(unclass(target), unclass(current), ...)
}
