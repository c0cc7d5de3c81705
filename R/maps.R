#' Stochastic maps: full paths along the branches
#'
#' `stochastic_maps()` draws the states of all nodes from the posterior, and then the changes along
#' each branch given its two ends, exactly, by uniformisation. `expected_changes()` gives the
#' averages of such maps with no sampling. Both count every change along a branch, unlike
#' [count_events()].
#'
#' @param fit A `markov_fit` or a `corhmm` object, with any [view][view_states].
#' @param n The number of maps.
#' @param given What to condition on: a claim as in [claim_probability()], such as
#'   `axes$rules[[1]]`; or, for maps, a [histories] object, from which each map draws its internal
#'   states by `weight`. For an axis that is not exact, that is `histories[axes$cluster == 1]`.
#' @return `stochastic_maps()` gives a `multiSimmap`, which phytools plots and describes.
#'   `expected_changes()` gives a list of the expected `changes` from each state (rows) to each
#'   other, and the expected `time` in each.
#' @examples
#' outbreak <- example_outbreak()
#' fit <- fit_markov(outbreak$phy, outbreak$data, trait = "phenotype")
#' set.seed(1)
#' maps <- stochastic_maps(fit, 100)
#' rowMeans(sapply(unclass(maps), function(map) colSums(map$mapped.edge)))
#' expected_changes(fit)
#' @export
stochastic_maps <- function(fit, n = 1, given = NULL) {
  fit <- check_fit(fit)
  n <- check_count(n)
  check_memory(16 * as.double(n) * nrow(fit$phy$edge), "The maps")
  histories <- if (inherits(given, "histories")) {
    as_histories(without_view(given), without_view(fit))
  }
  picked <- integer()
  if (is.null(histories)) {
    fit <- condition_on(fit, given)
  } else if (any(histories$log_probability == -Inf)) {
    abort("impossible", "Some of the histories in `given` are impossible under the fit.")
  } else {
    picked <- sample.int(length(given), n, replace = TRUE, prob = given$weight)
  }
  edge <- fit$phy$edge
  drawn <- call_rust(
    rs_maps, fit = fit, view = shown_view(fit), n = n, histories = histories, picked = picked,
    dimnames = list(sprintf("%d,%d", edge[, 1], edge[, 2]), shown_states(fit)), seed = draw_seed(),
    .label = "Drawing maps"
  )
  new_simmaps(drawn, fit)
}

# Each of `drawn` is the paths of the edges, and the time that they spend in each state.
new_simmaps <- function(drawn, fit) {
  phy <- unclass(fit$phy)
  phy[c("maps", "mapped.edge", "Q", "logL")] <- NULL
  marks <- list(
    names = c(names(phy), "maps", "mapped.edge", "Q", "logL"), class = c("simmap", "phylo"),
    order = attr(phy, "order"), map.order = "right-to-left"
  )
  one_map <- function(own) `attributes<-`(c(phy, own, list(fit$Q, fit$loglik)), marks)
  structure(lapply(drawn, one_map), class = c("multiSimmap", "multiPhylo"))
}

#' @rdname stochastic_maps
#' @export
expected_changes <- function(fit, given = NULL) {
  fit <- condition_on(check_fit(fit), given)
  table <- matrix(call_rust(rs_expected_changes, fit = fit), length(fit$states))
  labels <- shown_states(fit)
  time <- as.vector(columns_in_view(t(diag(table)), fit))
  changes <- t(columns_in_view(t(columns_in_view(table, fit)), fit))
  diag(changes) <- 0
  dimnames(changes) <- list(from = labels, to = labels)
  list(changes = changes, time = stats::setNames(time, labels))
}
