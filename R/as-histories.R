#' Score your own histories
#'
#' @param states A matrix or data frame with a row for each history and a column for each internal
#'   node, in ape's order or named by node number; or a vector for one history. Numbers are indices
#'   into `fit$states`, and text holds state names.
#' @inheritParams marginal_states
#' @return A [histories] object with the rows in order, repeats included, and equal weights. An
#'   impossible history has probability zero.
#' @examples
#' outbreak <- example_outbreak()
#' fit <- fit_markov(outbreak$phy, outbreak$data, trait = "phenotype")
#' # How probable is it that every node has its own most probable state?
#' as_histories(max.col(marginal_states(fit), "first"), fit)$probability
#' @export
as_histories <- function(states, fit) {
  if (inherits(fit, "rate_sample")) {
    states <- check_state_matrix(states, check_rate_sample(fit)$fit)
    return(mixture_histories(fit, nrow(states), states))
  }
  fit <- check_fit(fit)
  states <- check_state_matrix(states, fit)
  made <- call_rust(
    rs_score, fit = fit, states = states, n = nrow(states), .label = "Scoring histories"
  )
  new_histories(made, fit, "matrix", rep(1, nrow(states)))
}

check_state_matrix <- function(states, fit) {
  if (inherits(states, "histories")) {
    check_same_tree(fit$phy, states$fit$phy, "The fit and the histories")
    states <- matrix(states$fit$states[as.matrix(without_view(states))], length(states))
  }
  if (is.data.frame(states)) {
    states <- as.matrix(states)
  }
  if (is.factor(states)) {
    states <- stats::setNames(as.character(states), names(states))
  }
  if (is.atomic(states) && !is.null(states) && !is.matrix(states)) {
    states <- t(states)
  }
  if (!is.matrix(states) || ncol(states) != fit$phy$Nnode || nrow(states) == 0) {
    abort(
      "argument", "`states` must have a row for each history, and a column for each of the tree's ",
      counted(fit$phy$Nnode, "internal node"),
      if (is.matrix(states)) paste0(", not ", ncol(states)), "."
    )
  }
  columns <- if (!is.null(colnames(states))) {
    match(as.character(inner_nodes(fit$phy)), colnames(states))
  }
  if (!anyNA(columns) && is.unsorted(columns)) {
    states <- states[, columns, drop = FALSE]
  }
  k <- length(fit$states)
  if (is.integer(states) && isTRUE(min(states) >= 1 && max(states) <= k)) {
    return(states)
  }
  indices <- match(states, if (is.numeric(states)) seq_len(k) else fit$states)
  if (anyNA(indices)) {
    abort(
      "argument", "`states` must hold indices from 1 to ", k, ", or as text the names ",
      listed(fit$states, 10), ", not ",
      listed(unique(states[is.na(indices)]), quote = !is.numeric(states)), "."
    )
  }
  matrix(indices, nrow(states))
}
