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

# A tally has each cluster's `mass` and its `shares`, a matrix of nodes x states; and the labels of
# the `states`, `clusters` and `nodes`.
tally_axes <- function(axes, mass = axes$probability, clusters = seq_along(mass)) {
  list(
    shares = axes$marginals, mass = mass, states = seq_len(ncol(axes$marginals[[1]])),
    clusters = clusters, nodes = inner_nodes(axes$fit$phy)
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
  masked <- lapply(seq_along(labels), function(i) weights * (cluster == i))
  mass <- vapply(masked, sum, 0)
  if (is_set) {
    shares <- list(marginals = lapply(masked, state_frequencies, x = unclass(x)), fit = x$fit)
    return(tally_axes(shares, mass, labels))
  }
  coded <- code_columns(x)
  sizes <- c(length(coded$states), length(labels), ncol(x))
  check_memory(32 * prod(sizes), "The tally of states")
  weight <- call_rust(
    rs_tally_states, columns = coded$columns, clusters = cluster, weights = weights,
    n_states = sizes[1], n_clusters = sizes[2]
  )
  nodes <- strtoi(sub("^X", "", colnames(x) %||% rep(NA, ncol(x))), 10)
  dim(weight) <- sizes
  shares <- lapply(seq_along(mass), function(i) t(matrix(weight[, i, ], sizes[1])) / mass[i])
  list(shares = shares, mass = mass, states = coded$states, clusters = labels, nodes = nodes)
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
  nodes <- seq_along(tally$nodes)
  one_cluster <- function(own) {
    modal <- max.col(tally$shares[[own]], "first")
    cells <- cbind(nodes, modal)
    others <- setdiff(which(tally$mass > 0), own)
    held <- lapply(others, function(i) tally$mass[i] * tally$shares[[i]][cells])
    list(
      modal = modal, within = tally$shares[[own]][cells],
      other = Reduce(`+`, held, 0 * nodes) / sum(tally$mass[others])
    )
  }
  found <- do.call(Map, c(c, lapply(seq_along(tally$mass), one_cluster)))
  importance <- found$within^2 * pmax(1 - found$other, 0)^between_power
  new_table(list(
    node = rep(nodes, length(tally$mass)), cluster = rep(tally$clusters, each = length(nodes)),
    modal_state = tally$states[found$modal], within_match = found$within, other_match = found$other,
    importance = importance, node_id = rep(tally$nodes, length(tally$mass)),
    diagnostic = !is.na(importance) & importance > threshold
  ))
}
