#' The nodes that tell clusters of histories apart
#'
#' For each cluster and node, takes the cluster's commonest state. With `Pw` its share within the
#' cluster and `Pb` its share in the other clusters, the importance is `Pw^2 * (1 - Pb)^2`, as in
#' Boyko et al. (2025).
#'
#' @param state_df Histories by internal nodes, as a data frame or matrix; a [histories] object; or
#'   an `axes` object, whose `marginals` are used.
#' @param clusters The cluster of each history. 0 is noise, which is no cluster and is left out.
#' @param ... Must be empty.
#' @param weights One for each history. By default they are equal, or a [histories] object's
#'   `weight`.
#' @param between_power The power of `1 - Pb`. corHMM 2.10.4 uses 1.
#' @param threshold The importance above which a node is `diagnostic`.
#' @return A data frame with corHMM's columns `node` (the column's index), `cluster`, `modal_state`,
#'   `within_match`, `other_match` and `importance`; and `node_id`, ape's number where the columns
#'   are named by it, and `diagnostic`.
#' @inherit compute_joint_unc references
#' @examples
#' outbreak <- example_outbreak()
#' fit <- fit_markov(outbreak$phy, outbreak$data, trait = "phenotype")
#' set.seed(1)
#' histories <- compute_joint_unc(fit)
#' importance <- node_importance_by_cluster(histories$state_df, find_axes(histories, 3)$cluster)
#' subset(importance, diagnostic)
#' @export
node_importance_by_cluster <- function(
  state_df, clusters = NULL, ..., weights = NULL, between_power = 2, threshold = 0.5
) {
  check_no_dots(...)
  tally <- if (inherits(state_df, "axes")) {
    tally_axes(check_axes(state_df))
  } else {
    tally_clusters(state_df, clusters, weights)
  }
  importance_table(tally, check_number(between_power, 0), check_number(threshold))
}

# A tally has the `weight` of states x clusters x nodes, and the labels of each.
tally_axes <- function(axes, mass = axes$probability, clusters = seq_along(mass)) {
  weight <- array(
    unlist(Map(`*`, axes$marginals, mass), use.names = FALSE),
    c(dim(axes$marginals[[1]]), length(mass))
  )
  list(
    weight = aperm(weight, c(2, 3, 1)), states = seq_len(dim(weight)[2]), clusters = clusters,
    nodes = inner_nodes(axes$fit$phy)
  )
}

tally_clusters <- function(x, clusters, weights) {
  is_set <- inherits(x, "histories")
  if (!is_set && !is.data.frame(x) && !is.matrix(x)) {
    refuse("state_df", "a table of histories by nodes", x)
  }
  n <- if (is_set) length(x) else nrow(x)
  if (inherits(clusters, "axes")) {
    clusters <- clusters$cluster
  }
  if (!is.atomic(clusters) || length(clusters) != n || anyNA(clusters) || all(clusters == 0)) {
    refuse(
      "clusters", paste("a cluster for each of the", n, "histories, and not all noise"), clusters
    )
  }
  weights <- check_weights(weights %||% if (is_set) x$weight else rep(1, n), n)
  labels <- unique(clusters[clusters != 0])
  cluster <- match(clusters, labels, nomatch = 0L)
  if (is_set) {
    masked <- lapply(seq_along(labels), function(i) weights * (cluster == i))
    shares <- list(marginals = lapply(masked, state_frequencies, x = unclass(x)), fit = x$fit)
    return(tally_axes(shares, vapply(masked, sum, 0), labels))
  }
  coded <- code_columns(x)
  sizes <- c(length(coded$states), length(labels), ncol(x))
  check_memory(32 * prod(sizes), "The tally of states")
  weight <- call_rust(
    rs_tally_states, columns = coded$columns, clusters = cluster, weights = weights,
    n_states = sizes[1], n_clusters = sizes[2]
  )
  nodes <- strtoi(sub("^X", "", colnames(x) %||% rep(NA, ncol(x))), 10)
  list(weight = array(weight, sizes), states = coded$states, clusters = labels, nodes = nodes)
}

check_weights <- function(weights, n) {
  if (!is.numeric(weights) || length(weights) != n || !all(is.finite(weights) & weights >= 0)) {
    refuse("weights", paste("one number of 0 or more for each of the", n, "histories"), weights)
  }
  as.double(weights)
}

# The columns of a table as indices into its sorted `states`.
code_columns <- function(x) {
  columns <- unname(as.list(if (is.matrix(x)) matrix_table(x) else x))
  if (length(columns) == 0 || anyNA(columns, recursive = TRUE)) {
    abort("argument", "`state_df` needs a state for every history and node.")
  }
  if (all(vapply(columns, is.integer, NA)) && do.call(min, columns) >= 1) {
    top <- do.call(max, columns)
    if (top <= max_states) {
      return(list(columns = columns, states = seq_len(top)))
    }
  }
  columns <- lapply(columns, as.vector)
  states <- sort(unique(unlist(lapply(columns, unique))), method = "radix")
  list(columns = lapply(columns, match, states), states = states)
}

importance_table <- function(tally, between_power = 2, threshold = 0.5) {
  sizes <- dim(tally$weight)
  # Rows run through the nodes of one cluster, then of the next.
  weight <- matrix(aperm(tally$weight, c(3, 2, 1)), ncol = sizes[1])
  node <- rep(seq_len(sizes[3]), sizes[2])
  modal <- max.col(weight, "first")
  own <- weight[cbind(seq_along(node), modal)]
  overall <- rowsum(weight, node, reorder = FALSE)
  size <- rowSums(weight)
  within <- own / size
  other <- pmax(overall[cbind(node, modal)] - own, 0) / (sum(overall[1, ]) - size)
  if (sizes[2] == 1) {
    other[] <- NaN
  }
  importance <- within^2 * pmax(1 - other, 0)^between_power
  new_table(list(
    node = node, cluster = rep(tally$clusters, each = sizes[3]), modal_state = tally$states[modal],
    within_match = within, other_match = other, importance = importance,
    node_id = tally$nodes[node], diagnostic = !is.na(importance) & importance > threshold
  ))
}
