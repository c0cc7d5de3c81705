#' Simulate new data from a fit
#'
#' Evolves the trait down the tree at the fitted rates, from the root prior. Tips are misreported at
#' the fit's tip error, and with `variable_only` only characters that vary are kept. Fixed nodes and
#' unknown tips are data, so they play no part. A fit with corHMM's `tip.fog` is refused, since fog
#' does not say how tips are misreported.
#'
#' @param object A `markov_fit`, from [fit_markov()].
#' @param nsim The number of characters.
#' @param seed If given, the seed for this call alone.
#' @param ... Must be empty.
#' @return A list with `data`, a table of the `tip` names and the observed states of each character
#'   (`sim_1` and so on), ready for [fit_markov()]; and the truth as indices into `object$states`:
#'   `histories`, characters by internal nodes, ready for [as_histories()], and `tip_states`,
#'   characters by tips.
#' @examples
#' outbreak <- example_outbreak()
#' fit <- fit_markov(outbreak$phy, outbreak$data, trait = "phenotype")
#' truth <- simulate(fit, seed = 1)
#' refit <- fit_markov(outbreak$phy, truth$data)
#' credible_level(refit, truth$histories)
#' @importFrom stats simulate
#' @export
simulate.markov_fit <- function(object, nsim = 1, seed = NULL, ...) {
  check_no_dots(...)
  fit <- check_fit(object)
  nsim <- check_count(nsim)
  if (fit$model == corhmm_model && length(fit$error_slopes) > 0) {
    abort("model", "corHMM's tip fog does not say how tips are misreported. Fit with `tip_error`.")
  }
  if (!is.null(seed)) {
    return(with_seed(check_number(seed), simulate(fit, nsim)))
  }
  tips <- seq_len(n_tips(fit$phy))
  states <- simulate_states(fit, nsim)
  reported <- misreport(observed_state(fit, states[tips, , drop = FALSE]), fit)
  reported <- matrix(
    fit$observed_states[reported], ncol = nsim, dimnames = list(NULL, paste0("sim_", seq_len(nsim)))
  )
  by_character <- function(nodes, names) {
    `dimnames<-`(t(states[nodes, , drop = FALSE]), list(NULL, names))
  }
  list(
    data = new_table(c(list(tip = fit$phy$tip.label), matrix_table(reported))),
    histories = by_character(inner_nodes(fit$phy), as.character(inner_nodes(fit$phy))),
    tip_states = by_character(tips, fit$phy$tip.label)
  )
}

observed_state <- function(fit, states) (states - 1L) %% length(fit$observed_states) + 1L

# Nodes x characters.
simulate_states <- function(fit, n) {
  draw <- function(n) {
    matrix(
      call_rust(rs_simulate, fit = fit, n = n, seed = draw_seed(), .label = "Simulating"), ncol = n
    )
  }
  if (!fit$variable_only) {
    return(draw(n))
  }
  kept <- NULL
  for (attempt in 1:200) {
    states <- draw(max(n, 50))
    tips <- observed_state(fit, states[seq_len(n_tips(fit$phy)), , drop = FALSE])
    kept <- cbind(
      kept, states[, colSums(tips != rep(tips[1, ], each = nrow(tips))) > 0, drop = FALSE]
    )
    if (ncol(kept) >= n) {
      return(kept[, seq_len(n), drop = FALSE])
    }
  }
  abort(
    "limit", "At these rates fewer than 1 in 200 characters vary. Simulate without `variable_only`."
  )
}

misreport <- function(states, fit) {
  k <- length(fit$observed_states)
  if (length(fit$error_slopes) == 0 || k == 1) {
    return(states)
  }
  wrong <- which(stats::runif(length(states)) < fit$parameters[[length(fit$parameters)]])
  states[wrong] <- (states[wrong] - 1L + sample.int(k - 1, length(wrong), replace = TRUE)) %% k + 1L
  states
}
