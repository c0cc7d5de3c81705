#' Distances between histories
#'
#' The distance of Boyko et al. (2025). Over all pairs of nodes at which two histories differ, it
#' sums `exp(1 / hops)`, where `hops` is the number of edges between the two nodes. It is exactly 0
#' where at most one node differs, and it does not obey the triangle inequality.
#'
#' `history_distances()` gives all pairs at once, and is hundreds of times faster than
#' `phylo_aware_dist_local()` through `proxy::dist()`. A pair costs the square of the nodes at which
#' a history differs from the best. Where those are thousands it costs only their number, by a
#' series that is right to 1e-11. Past 1e13 operations in all, about a quarter of an hour, it
#' refuses.
#'
#' @param x A [histories] object.
#' @param graph_labels_x,graph_labels_y The states of the internal nodes in two histories.
#' @param phylo_dist The hops between internal nodes: [ape::dist.nodes()] of the tree with all its
#'   lengths set to 1. If it has the tips too, they are left out.
#' @return A [stats::dist] object, or one number.
#' @inherit compute_joint_unc references
#' @examples
#' outbreak <- example_outbreak()
#' fit <- fit_markov(outbreak$phy, outbreak$data, trait = "phenotype")
#' set.seed(1)
#' histories <- compute_joint_unc(fit)[1:4]
#' history_distances(histories)
#'
#' hops <- ape::dist.nodes(ape::compute.brlen(outbreak$phy, 1))
#' phylo_aware_dist_local(as.matrix(histories)[1, ], as.matrix(histories)[2, ], hops)
#' @export
history_distances <- function(x) {
  n <- length(check_histories(x))
  check_pairs(n, 1)
  call_rust(rs_distances, histories = x, .label = "Measuring distances")
}

check_pairs <- function(n, copies) {
  check_memory(
    4 * copies * n * (n - 1), paste("The distances among", counted(n, "history", "histories"))
  )
}

#' @rdname history_distances
#' @export
phylo_aware_dist_local <- function(graph_labels_x, graph_labels_y, phylo_dist) {
  n <- length(graph_labels_x)
  if (length(graph_labels_y) != n || anyNA(graph_labels_x) || anyNA(graph_labels_y)) {
    abort(
      "argument", "The two histories must have one state for each of the same nodes, and no NA."
    )
  }
  if (inherits(phylo_dist, "dist")) {
    phylo_dist <- as.matrix(phylo_dist)
  }
  if (!is.matrix(phylo_dist) || nrow(phylo_dist) < n || ncol(phylo_dist) != nrow(phylo_dist)) {
    refuse(
      "phylo_dist", paste("a square matrix of the hops between", n, "internal nodes"), phylo_dist
    )
  }
  differing <- which(graph_labels_x != graph_labels_y) + (nrow(phylo_dist) - n)
  hops <- phylo_dist[differing, differing, drop = FALSE]
  sum(exp(1 / hops[upper.tri(hops)]))
}
