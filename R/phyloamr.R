#' A history as phyloAMR holds it
#'
#' Gives what phyloAMR's `asr()` returns for a joint reconstruction, so that its other functions
#' take any history. phyloAMR needs every tip to be known, and a tree without polytomies for some
#' functions.
#'
#' @inheritParams classify_tips
#' @param history Which history of the set. By default, its most probable.
#' @return A list of `corHMM_output`, `corHMM_model_statistics`, `parent_child_df` and
#'   `node_states`. The edge to an unknown tip has `NA` values.
#' @examples
#' outbreak <- example_outbreak()
#' fit <- fit_markov(outbreak$phy, outbreak$data, trait = "porin")
#' head(as_phyloamr(fit)$parent_child_df)
#' @export
as_phyloamr <- function(x, history = NULL, present = NULL) {
  x <- histories_or_best(x)
  x <- x[check_history(history, x)]
  fit <- without_view(x$fit)
  value <- call_rust_with(rs_node_groups, event_input(x, present, need_binary = TRUE)) - 1
  edge <- fit$phy$edge
  above <- value[edge[, 1]]
  below <- value[edge[, 2]]
  edges <- list(
    parent = edge[, 1], child = edge[, 2], parent_value = above, child_value = below,
    child_name = fit$phy$tip.label[edge[, 2]], transition = abs(below - above),
    gain = below * (1 - above), loss = above * (1 - below), continuation = 1 - abs(below - above),
    continuation_present = above * below, continuation_absent = (1 - above) * (1 - below)
  )
  corhmm <- new_corhmm(fit, corhmm_data(fit), joint_fields(without_view(x)))
  n_rates <- max(fit$index)
  rate <- function(from, to) if (length(fit$states) > 1) round(fit$Q[from, to], 2) else 0
  statistics <- list(
    model = if (n_rates <= 1) "ER" else "ARD", number_parameters = n_rates,
    number_rate_categories = fit$rate_classes, rate1 = rate(1, 2),
    rate2 = if (n_rates > 1) rate(2, 1) else NA, loglik = fit$loglik, AIC = corhmm$AIC,
    AICc = corhmm$AICc
  )
  list(
    corHMM_output = corhmm, corHMM_model_statistics = new_table(statistics),
    parent_child_df = new_table(edges), node_states = "joint"
  )
}
