#' Probabilities of trees and clades, and trees from the distribution
#'
#' `sample_trees()` draws topologies from the distribution. Each takes its heights from one of the
#' sampled trees, picked at random; a node whose clade that tree lacks falls uniformly between its
#' parent and the highest node below it that the tree has. `enumerate_trees()` lists topologies,
#' best first; those that tie with the last may be left out.
#'
#' @param x A `ccd`, from [ccd()].
#' @param trees Fully resolved trees on the same taxa: a `phylo`, a `multiPhylo`, or paths of files.
#' @param n The number of trees.
#' @param clades A vector of taxa, or a list of them. By default, every clade with `min_probability`
#'   or more. Of an unrooted sample, a clade is the side of a split without the taxon that sorts
#'   first.
#' @param min_probability See `clades`.
#' @return `tree_probability()` gives the natural log of each tree's probability. `sample_trees()`
#'   and `enumerate_trees()` give a `multiPhylo`, and each of its trees has a `log_probability`.
#'   `clade_probabilities()` gives a data frame of each clade's `size`, its `frequency` in the
#'   sample, its `probability` and `log_probability` under the model, and its `taxa`.
#' @seealso [credible_level()]
#' @examples
#' trees <- ccd(system.file("extdata", "outbreak.trees.gz", package = "jointasr"))
#' tree_probability(trees, enumerate_trees(trees, 3))
#' credible_level(trees, sample_trees(trees, 3))
#' clade_probabilities(trees, c("iso001", "iso002"))
#' @export
tree_probability <- function(x, trees) {
  check_ccd(x)
  queries <- read_sample(trees, rooted = x$rooted, taxa = x$taxa)
  check_resolved(queries, "A probability")
  if (is.null(x$best)) {
    return(rep(-Inf, queries$n_trees))
  }
  call_rust(
    rs_tree_probability, sample = x$sample, other = queries, model = x$model, log_z = x$log_z
  )
}

#' @rdname tree_probability
#' @export
sample_trees <- function(x, n = 1) ccd_trees(check_ccd(x), check_count(n), draw_seed())

#' @rdname tree_probability
#' @export
enumerate_trees <- function(x, n = 10) ccd_trees(check_ccd(x), check_count(n), NULL)

ccd_trees <- function(x, n, seed) {
  made <- call_rust(
    rs_ccd_trees, sample = x$sample, model = x$model, n = n, seed = seed, .label = "Making trees"
  )
  trees <- Map(
    function(tree, log_probability) {
      replace(sample_phylo(tree, x$sample), "log_probability", log_probability)
    },
    made$trees,
    made$log_probability
  )
  structure(trees, class = "multiPhylo")
}

#' @rdname credible_level
#' @param trees Trees, as for [tree_probability()].
#' @export
credible_level.ccd <- function(x, trees, n_exact = 1000, n_draws = 1e4, ...) {
  check_no_dots(...)
  new_levels(call_rust(
    rs_tree_levels, log_probability = tree_probability(x, trees), sample = x$sample,
    model = x$model, n_exact = check_count(n_exact, upper = 1e7),
    n_draws = check_count(n_draws, upper = 1e8), seed = draw_seed(), .label = "Ranking trees"
  ))
}

# Sets of taxa as sorted numbers.
find_taxa <- function(sets, taxa, name) {
  lapply(if (is.list(sets)) sets else list(sets), function(set) {
    found <- match(as_text(set), taxa)
    if (length(found) == 0 || anyNA(found)) {
      abort(
        "argument", "`", name, "` must hold the names of taxa",
        if (anyNA(found)) paste(", not", listed(set[is.na(found)])), "."
      )
    }
    sort(unique(found))
  })
}

#' @rdname tree_probability
#' @export
clade_probabilities <- function(x, clades = NULL, min_probability = 0.05) {
  check_ccd(x)
  if (!is.null(clades)) {
    other_side <- function(set) {
      if (x$rooted || set[1] > 1 || length(set) == length(x$taxa)) set else seq_along(x$taxa)[-set]
    }
    clades <- lapply(find_taxa(clades, x$taxa, "clades"), other_side)
  }
  found <- call_rust(
    rs_clades, sample = x$sample, model = x$model, clades = clades,
    least = check_number(min_probability, 0, 1)
  )
  table <- list(
    size = found$size, frequency = found$first, probability = found$second,
    log_probability = log(found$second), taxa = found$taxa
  )
  new_table(
    if (is.null(clades)) lapply(table, `[`, order(-table$probability, -table$size)) else table
  )
}

#' @rdname tree_probability
#' @param row.names,optional,... `as.data.frame()` is `clade_probabilities()`, and passes `...` to
#'   it.
#' @export
as.data.frame.ccd <- function(x, row.names = NULL, optional = FALSE, ...) {
  clade_probabilities(x, ...)
}
