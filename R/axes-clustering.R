# The paper's axes: t-SNE, DBSCAN, and their consensus over seeds.

fewest_to_embed <- 20

clustered_axes <- function(x, method, settings) {
  first <- call_rust(rs_first_equal, histories = x)
  distinct <- unique(first)
  found <- if (length(distinct) < fewest_to_embed) {
    cluster_few(x[distinct], settings$k)
  } else {
    cluster_embedded(x[distinct], settings)
  }
  place <- match(first, distinct)
  cluster <- found$cluster[place]
  if (all(cluster == 0)) {
    inform("DBSCAN found no dense group, so all histories form one axis. Try a larger `eps`.")
    cluster[] <- 1L
  }
  mass <- vapply(seq_len(max(cluster)), function(axis) sum(x$weight[cluster == axis]), 0)
  cluster <- match(cluster, order(-mass), nomatch = 0L)
  if (!is.null(found$embedding)) {
    found$embedding <- found$embedding[place, , drop = FALSE]
  }
  do.call(
    axes_of_clusters, c(list(x, cluster, method), found[names(found) != "cluster"]), quote = TRUE
  )
}

axes_of_clusters <- function(x, cluster, method, ...) {
  variation <- function(shares) sum(1 - rowSums(shares^2))
  groups <- lapply(c(seq_len(max(cluster)), if (any(cluster == 0)) 0), function(axis) {
    which(cluster == axis)
  })
  mass <- vapply(groups, function(rows) sum(x$weight[rows]), 0)
  shares <- lapply(groups, function(rows) state_frequencies(unclass(x[rows])))
  axes <- seq_len(max(cluster))
  medoid <- vapply(
    groups[axes],
    function(rows) {
      rows[call_rust(
        rs_medoid, histories = x[rows], weight = x$weight[rows], .label = "Finding medoids"
      )]
    },
    0L
  )
  new_axes(
    method, x$fit, x, cluster, mass[axes], x[medoid], shares[axes],
    variation(state_frequencies(unclass(x))), sum(mass * vapply(shares, variation, 0)),
    medoid = medoid, ...
  )
}

# Without `k`, keeps the splits that each hold a quarter of Ward's total.
cluster_few <- function(x, k) {
  if (length(x) == 1) {
    return(list(cluster = 1L))
  }
  inform(
    "Only ", length(x), " different histories, too few for t-SNE: grouping them by their distances."
  )
  tree <- stats::hclust(history_distances(x), "ward.D")
  k <- k %||% (1 + sum(tree$height > 0.25 * sum(tree$height)))
  list(cluster = stats::cutree(tree, min(k, length(x))))
}

cluster_embedded <- function(x, settings) {
  n <- length(x)
  consensus <- settings$n_runs > 1
  if (consensus) {
    check_pairs(n, 3)
  }
  if (consensus && n > 65536) {
    abort("limit", "The consensus takes at most 65,536 histories, not ", big(n), ".")
  }
  min_pts <- min(n, settings$min_pts %||% max(min(15, n %/% 6), min(200, round(0.015 * n))))
  runs <- call_rust(
    rs_embed, histories = x, perplexity = min(settings$perplexity, (n - 1) / 3),
    n_runs = settings$n_runs, seed = draw_seed(), .label = "Embedding histories"
  )
  runs <- lapply(runs, function(run) {
    k <- if (!consensus) settings$k
    found <- scan_density(matrix(run, ncol = 2, byrow = TRUE), min_pts, settings$eps, k)
    if (is.null(k) && is.null(settings$eps)) {
      found$cluster <- join_alike(x, found$cluster)
    }
    found
  })
  result <- runs[[1]]
  if (consensus) {
    result$cluster <- consensus_clusters(do.call(rbind, lapply(runs, `[[`, "cluster")), settings$k)
  }
  result
}

# Of the upper half, the value that lies furthest below the line from its least to its greatest.
knee <- function(sorted) {
  sorted <- sorted[-seq_len(length(sorted) %/% 2)]
  sorted[which.max(seq(sorted[1], sorted[length(sorted)], length.out = length(sorted)) - sorted)]
}

scan_density <- function(embedding, min_pts, eps, k) {
  reach <- sort(unname(dbscan::kNNdist(embedding, min_pts - 1)))
  scan <- function(eps) dbscan::dbscan(embedding, eps, minPts = min_pts)$cluster
  if (is.null(eps) && !is.null(k)) {
    tried <- c(
      reach[length(reach)] * c(16, 8, 4, 2, 1.5), stats::quantile(reach, 25:1 / 25, names = FALSE)
    )
    n_found <- vapply(tried, function(eps) max(scan(eps)), 0)
    eps <- tried[which.min(abs(n_found - k))]
    if (!k %in% n_found) {
      inform("No `eps` gives ", k, " axes. method = \"consensus\" gives any number.")
    }
  }
  eps <- eps %||% knee(reach)
  list(cluster = scan(eps), embedding = embedding, eps = eps, min_pts = min_pts, reach = reach)
}

# t-SNE breaks up groups that differ at a single node. Their commonest histories are at distance
# zero.
join_alike <- function(x, cluster) {
  if (max(cluster) < 2) {
    return(cluster)
  }
  modal <- function(axis) max.col(state_frequencies(unclass(x), cluster == axis), "first")
  commonest <- as_histories(do.call(rbind, lapply(seq_len(max(cluster)), modal)), x$fit)
  c(0L, stats::cutree(stats::hclust(history_distances(commonest), "single"), h = 0))[cluster + 1]
}

# `labels` is runs x histories.
consensus_clusters <- function(labels, k) {
  apart <- call_rust(rs_disagreement, labels = labels, n_runs = nrow(labels))
  k <- k %||% max(1, round(stats::median(apply(labels, 1, max))))
  stats::cutree(stats::hclust(apart, "ward.D"), min(k, ncol(labels)))
}
