#' Inspect a fitted model
#'
#' `summary()` says how sure the reconstruction is: the probability of the best history, the entropy
#' of the distribution of histories and the effective number of histories (its exponential), and the
#' nodes where the best history differs from the most probable state of each node alone.
#'
#' @param x,object A `markov_fit`, from [fit_markov()].
#' @param row.names,optional,... Not used.
#' @return `summary()` gives a list with `best_probability`, `best_log_probability`, `n_tied`,
#'   `entropy` (in nats), `effective_histories` and the table `disagreements`. `as.data.frame()`
#'   gives a row for each internal `node`: its `joint` and `marginal` state, and the probability of
#'   each state in columns named `p_<state>`.
#' @examples
#' outbreak <- example_outbreak()
#' fit <- fit_markov(outbreak$phy, outbreak$data, trait = "phenotype")
#' summary(fit)
#' coef(fit)
#' AIC(fit)
#' head(as.data.frame(fit))
#' @name markov_fit
NULL

#' @rdname markov_fit
#' @export
print.markov_fit <- function(x, ...) {
  check_fit(x)
  root <- if (is.character(x$root)) x$root else "given"
  classes <- if (x$rate_classes > 1) paste0(", ", x$rate_classes, " rate classes")
  say(
    "Markov model of ", trait_name(x), ": ", x$model, classes, ", ", root, " root"
  )
  say(
    counted(n_tips(x$phy), "tip"), "; ", counted(length(x$observed_states), "state"), ": ",
    listed(x$observed_states, 8, FALSE)
  )
  say(
    "Log-likelihood ", sprintf("%.4f", x$loglik), ", AIC ", sprintf("%.2f", stats::AIC(x)), ", ",
    counted(n_free(x), "free parameter")
  )
  if (length(x$parameters) > 0) {
    say()
    rates <- list(
      parameter = names(x$parameters), value = unname(x$parameters), status = unname(x$status)
    )
    print_rows(new_table(rates), 20)
  }
  for (text in fit_warnings(x)) {
    say("\n", paste(strwrap(text), collapse = "\n"))
  }
  invisible(x)
}

n_free <- function(fit) sum(fit$status != "fixed")

#' @rdname markov_fit
#' @export
logLik.markov_fit <- function(object, ...) {
  structure(object$loglik, df = n_free(object), nobs = n_tips(object$phy), class = "logLik")
}

#' @rdname markov_fit
#' @importFrom stats nobs
#' @export
nobs.markov_fit <- function(object, ...) n_tips(object$phy)

#' @rdname markov_fit
#' @export
coef.markov_fit <- function(object, ...) object$parameters

# Rust's `certainty`, with the `marginals` and the `joint` and `marginal` states as the fit shows
# them.
compare_reconstructions <- function(fit) {
  certainty <- call_rust(rs_certainty, fit = fit)
  marginals <- node_matrix(certainty$marginals, fit)
  rows <- seq_len(nrow(marginals))
  joint <- in_view(certainty$best, fit)
  marginal <- max.col(marginals, "first")
  # Where the two tie, they do not disagree.
  tied <- marginals[cbind(rows, joint)] > marginals[cbind(rows, marginal)] - 1e-9
  marginal[tied] <- joint[tied]
  replace(certainty, c("marginals", "joint", "marginal"), list(marginals, joint, marginal))
}

#' @rdname markov_fit
#' @export
as.data.frame.markov_fit <- function(x, row.names = NULL, optional = FALSE, ...) {
  found <- compare_reconstructions(check_fit(x))
  states <- shown_states(x)
  dimnames(found$marginals) <- list(NULL, paste0("p_", states))
  nodes <- list(
    node = inner_nodes(x$phy), joint = states[found$joint], marginal = states[found$marginal]
  )
  new_table(c(nodes, matrix_table(found$marginals)))
}

#' @rdname markov_fit
#' @export
summary.markov_fit <- function(object, ...) {
  found <- compare_reconstructions(check_fit(object))
  states <- shown_states(object)
  at <- which(found$marginal != found$joint)
  disagreements <- list(
    node = n_tips(object$phy) + at, joint = states[found$joint[at]],
    p_joint = found$marginals[cbind(at, found$joint[at])], marginal = states[found$marginal[at]],
    p_marginal = found$marginals[cbind(at, found$marginal[at])]
  )
  fields <- list(
    fit = object, best_probability = exp(found$log_probability),
    best_log_probability = found$log_probability, n_tied = found$n_tied, entropy = found$entropy,
    effective_histories = exp(found$entropy), disagreements = new_table(disagreements)
  )
  structure(fields, class = "summary_markov_fit")
}

#' @export
print.summary_markov_fit <- function(x, ...) {
  print(x$fit)
  say()
  print_certainty(x)
  invisible(x)
}

print_certainty <- function(x) {
  ties <- if (x$n_tied > 1) paste0(" (", big(x$n_tied), " histories tie for best)")
  say("The best history has probability ", format_from_log(x$best_log_probability), ties, ".")
  say(
    "The entropy is ", format_number(x$entropy), " nats: as much doubt as among ",
    format_from_log(x$entropy), " equally probable histories."
  )
  n <- nrow(x$disagreements)
  if (n == 0) {
    return(say("The best history gives every node its most probable state."))
  }
  say(
    "At ", counted(n, "node"),
    " the best history (joint) differs from the most probable state (marginal):"
  )
  print_rows(x$disagreements[order(x$disagreements$p_joint), ])
}
