#' Turn many histories into a few competing stories
#'
#' Splits the histories into groups, the *reconstruction axes* of Boyko et al. (2025).
#'
#' @section Methods:
#' * `"exact"` works from the model, with no sampling and no seed. It splits the posterior on the
#'   node and state that most lower the expected number of nodes at which two histories of a group
#'   differ, and repeats on the best group. Each axis is then a rule on a few nodes, with an exact
#'   probability. In choosing a split, it weighs the 16 most probable states of each node.
#' * `"tsne"` is the paper's: t-SNE of [history_distances()], then DBSCAN. It uses nearest
#'   neighbours, not all pairs. Single seeds can disagree widely; use [set.seed()] to repeat one.
#' * `"consensus"` runs that for many seeds, and clusters the histories by how often they fall
#'   together, with Ward's method. It holds all pairs in memory.
#'
#' Under 20 different histories are too few to embed, so they are grouped by Ward's method on their
#' distances.
#'
#' @param x A [histories] object. For `"exact"`, a `markov_fit` or a `corhmm` object will do.
#' @param k The number of axes. By default `"exact"` stops at 8, or when a further split would
#'   explain less than `min_gain`; `"tsne"` takes what DBSCAN finds; and `"consensus"` takes the
#'   median number over its seeds. Given `k`, `"tsne"` looks for an `eps` that yields it.
#' @param method See below.
#' @param ... Must be empty.
#' @param clade For `"exact"`: an internal node, or tip names whose common ancestor it is. Only the
#'   nodes of that clade count.
#' @param min_gain For `"exact"`: the share of all variation that a split must explain.
#' @param min_pts,eps DBSCAN's settings. By default, 1.5% of the histories (from 15 to 200; fewer
#'   for small sets), and the knee of the sorted distances to the `min_pts - 1`th neighbour in the
#'   embedding. With that `eps`, groups whose commonest histories are at distance zero are joined.
#' @param perplexity t-SNE's perplexity. It is lowered for small sets.
#' @param n_seeds For `"consensus"`: the number of t-SNE runs.
#' @return An `axes` object, a list with:
#'   * `cluster`: the axis of each history, most probable first; 0 is noise.
#'   * `probability`: of each axis. Exact, or else its share of the histories' `weight`.
#'   * `representative`: a [histories] object with one for each axis: its best history for exact
#'     axes, and otherwise its medoid, whose place in `x` is in `medoid`.
#'   * `marginals`: for each axis, a matrix of internal nodes by states.
#'   * `explained`: the share of variation between axes. Variation is the expected number of nodes
#'     at which two histories differ; noise counts as one more group.
#'   * `rules`, for exact axes: for each, a claim that [claim_probability()] takes.
#'   * `embedding`, `eps` and `min_pts`, for the other methods.
#'
#'   `as.data.frame()` gives a row for each `axis` and `node`, with the representative's `state` and
#'   its `probability` within the axis. `summary()` gives a row for each axis.
#' @inherit compute_joint_unc references
#' @seealso [plot.axes()], [uncertain_regions()] for large trees, [node_importance_by_cluster()]
#' @examples
#' outbreak <- example_outbreak()
#' fit <- fit_markov(outbreak$phy, outbreak$data, trait = "phenotype")
#' find_axes(fit)
#'
#' set.seed(1)
#' histories <- compute_joint_unc(fit, max_samples = 300)
#' table(find_axes(histories, k = 3)$cluster, find_axes(histories, method = "tsne")$cluster)
#' @order 1
#' @export
find_axes <- function(
  x, k = NULL, method = "exact", ..., clade = NULL, min_gain = 0.03, min_pts = NULL, eps = NULL,
  perplexity = 30, n_seeds = 20
) {
  check_no_dots(...)
  check_choice(method, c("exact", "tsne", "consensus"))
  if (is.list(x)) {
    x <- without_view(x)
  }
  if (!is.null(k)) {
    k <- check_count(k, upper = 1000)
  }
  if (method == "exact") {
    return(exact_axes(x, k, clade, check_number(min_gain, 0, 1)))
  }
  if (!is.null(clade)) {
    abort("argument", "`clade` needs method = \"exact\".")
  }
  settings <- list(
    k = k, min_pts = if (!is.null(min_pts)) check_count(min_pts, 2),
    eps = if (!is.null(eps)) check_number(eps, 0), perplexity = check_number(perplexity, 1, 1000),
    n_runs = if (method == "tsne") 1L else check_count(n_seeds, 2, 1e4)
  )
  clustered_axes(check_histories(x), method, settings)
}

exact_axes <- function(x, k, clade, min_gain) {
  histories <- if (inherits(x, "histories")) check_histories(x)
  if (!is.null(histories) && is_over_rates(histories)) {
    needs_fixed_rates("method = \"exact\"")
  }
  fit <- if (is.null(histories)) check_fit(x) else histories$fit
  if (!is.null(clade)) {
    clade <- find_clade(tree_drawing(fit$phy), clade)
  }
  found <- call_rust(
    rs_exact_axes, fit = fit, histories = histories, clade = clade, most_axes = k %||% 8L,
    least_share = if (is.null(k)) min_gain else 0, .label = "Finding axes"
  )
  part <- function(name) lapply(found$axes, `[[`, name)
  if (!is.null(k) && length(found$axes) < k) {
    inform("The histories leave room for only ", counted(length(found$axes), "axis", "axes"), ".")
  }
  new_axes(
    "exact", fit, histories, found$cluster, unlist(part("probability")),
    as_histories(do.call(rbind, part("best")), fit), lapply(part("marginals"), node_matrix, fit),
    found$variation, found$within, rules = lapply(found$axes, rule_as_claim, fit$states),
    clade = clade
  )
}

rule_as_claim <- function(rule, states) {
  nodes <- unique(rule$node)
  allowed <- function(node) {
    at <- rule$node == node
    required <- rule$state[at & rule$holds == 1]
    if (length(required) > 0) states[required[1]] else states[-rule$state[at]]
  }
  stats::setNames(lapply(nodes, allowed), nodes)
}

new_axes <- function(
  method, fit, histories, cluster, probability, representative, marginals, variation, within, ...
) {
  representative <- unclass(representative)
  representative$weight <- probability / sum(probability)
  fields <- list(
    cluster = cluster, probability = probability,
    representative = structure(representative, class = "histories"), marginals = marginals,
    explained = if (variation > 1e-12) max(0, 1 - within / variation) else 0, variation = variation,
    method = method, histories = histories, fit = fit, ...
  )
  new_result(fields, "axes")
}

check_axes <- function(x, name = deparse(substitute(x))) {
  check_result(x, "axes", "find_axes()", name)
  check_agree("list of axes", length(x$marginals), length(x$probability), length(x$representative))
  check_agree("list of axes", length(x$cluster), length(x$histories))
  check_fit(x$fit)
  x
}
