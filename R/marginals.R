#' The probability of each state at each node
#'
#' Each node's probabilities sum over all histories. They are right for models that are not
#' reversible too. The most probable states of the nodes need not make a probable history together:
#' for that, see [best_history()].
#'
#' @param fit A `markov_fit` from [fit_markov()], or a `corhmm` object.
#' @return A matrix of internal nodes, named by ape's numbers, by states.
#' @examples
#' outbreak <- example_outbreak()
#' fit <- fit_markov(outbreak$phy, outbreak$data, trait = "phenotype")
#' head(marginal_states(fit))
#' @export
marginal_states <- function(fit) {
  if (inherits(fit, "rate_sample")) {
    return(node_matrix(call_rust_with(rs_mixture_marginals, mixture_input(fit)), fit$fit))
  }
  fit <- check_fit(fit)
  node_matrix(call_rust(rs_marginals, fit = fit), fit)
}

node_matrix <- function(values, fit) {
  dim(values) <- c(fit$phy$Nnode, length(fit$states))
  values <- columns_in_view(values, fit)
  dimnames(values) <- list(as.character(inner_nodes(fit$phy)), shown_states(fit))
  values
}
