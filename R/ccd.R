#' A conditional clade distribution from a sample of trees
#'
#' A sample from a posterior misses most of the probable trees. A conditional clade distribution
#' (CCD; Berling et al. 2025) recombines the sample's clades, and gives every tree a probability.
#'
#' * `"CCD0"`: a tree weighs the product of its clades' frequencies. Every pair of observed clades
#'   that makes up a third is a split; none is left out.
#' * `"CCD1"`: each split of a clade is as probable as it is frequent in the trees with that clade.
#' * `"CCD2"`: the same, given the clade and its sibling.
#'
#' [compare_ccds()] tells which suits a sample.
#'
#' @section Files:
#' Files may be plain or gzipped, from BEAST 1 or 2, MrBayes or RevBayes, or lists of Newick trees.
#' They are streamed: what is kept is the clades, 24 bytes for each tip of each tree, and 16 more
#' for each annotation. A chain that is still running gives its complete trees, with a message.
#'
#' * A **sampled ancestor** is a tip on a branch of length zero, whether the file writes it so or as
#'   a named node with one child. Other nodes with one child are passed over.
#' * An **unrooted** sample is one marked `[&U]`, or else unmarked with three branches at the base
#'   of its first tree. Each tree is then rooted at the taxon that sorts first, so that results do
#'   not depend on how it was written, and the trees that come out are unrooted.
#' * **Polytomies** are never resolved. Their clades count, so CCD0 and the consensus trees can use
#'   them; whatever needs observed splits refuses them.
#'
#' @param trees Paths of files, one for each run; a `multiPhylo`, or a list of them; or a `ccd`, for
#'   another model of its trees. Runs may order their taxa differently.
#' @param model `"CCD0"`, `"CCD1"` or `"CCD2"`.
#' @param burnin For all runs or for each: the share of trees to drop, rounded down; or from 1 on,
#'   their number.
#' @param ... Must be empty.
#' @param rooted Whether the trees are rooted, if not as described below.
#' @param annotations Whether to keep what the nodes are annotated with, or the keys to keep.
#'   Numbers, text and vectors of up to 16 numbers are read, up to 256 in all.
#' @param skip_damaged Whether to leave out, with a warning, trees that cannot be read or have other
#'   taxa.
#' @param x,object A `ccd`.
#' @return A `ccd`, with `n_trees`, `taxa`, `n_clades` (tips and root included; for CCD2, clades
#'   with their siblings), `n_splits`, `entropy` in nats, and `runs`, a table of what each run gave.
#'   `summary()` gives these figures as a row.
#' @references Berling, L., Klawitter, J., Bouckaert, R., Xie, D., Gavryushkin, A. and Drummond, A.
#'   J. (2025). Accurate Bayesian phylogenetic point estimation using a tree distribution
#'   parameterized by clade probabilities. *PLOS Computational Biology* 21(2).
#' @seealso [summary_tree()], [tree_probability()], [rogue_taxa()], [reconstruct_across_trees()]
#' @examples
#' path <- system.file("extdata", "outbreak.trees.gz", package = "jointasr")
#' ccd(path)
#' @export
ccd <- function(
  trees, model = "CCD0", burnin = 0.1, ..., rooted = NULL, annotations = TRUE, skip_damaged = FALSE
) {
  check_no_dots(...)
  check_choice(model, c("CCD0", "CCD1", "CCD2"))
  if (!is.null(rooted)) {
    check_flag(rooted)
  }
  sample <- if (inherits(trees, "ccd")) {
    check_ccd(trees)$sample
  } else {
    read_sample(trees, burnin, rooted, NULL, annotations, skip_damaged)
  }
  if (!inherits(trees, "ccd")) {
    describe_reading(sample)
  }
  if (model != "CCD0") {
    check_resolved(sample, model)
  }
  found <- call_rust(rs_ccd, sample = sample, model = model, .label = "Finding splits")
  new_result(
    c(
      list(model = model), sample[c("n_trees", "taxa", "rooted", "runs")], found,
      list(sample = sample)
    ),
    "ccd"
  )
}

check_ccd <- function(x, name = deparse(substitute(x))) {
  check_result(x, "ccd", "ccd()", name)
  if (!identical(x$taxa, x$sample$taxa)) {
    damaged("list of taxa")
  }
  check_agree(
    "number of trees", x$n_trees, x$sample$n_trees,
    sum(lengths(lapply(x$sample$chunks, `[[`, "order"))) / length(x$taxa)
  )
  x
}

describe_reading <- function(sample) {
  if (!sample$rooted) {
    inform(
      "The trees are unrooted, and are summarised as such. Set `rooted = TRUE` if they are not."
    )
  }
  if (length(sample$polytomy) > 0) {
    inform(
      "There are polytomies, first in ", sample$polytomy,
      ". They are not resolved: only their clades count."
    )
  }
}

check_resolved <- function(sample, what) {
  if (length(sample$polytomy) > 0) {
    abort(
      "tree", what, " needs fully resolved trees, but ", sample$polytomy, " has a polytomy. ",
      "CCD0 and the greedy and majority consensus trees can be made from a sample that has them."
    )
  }
}

#' @rdname ccd
#' @export
summary.ccd <- function(object, ...) {
  x <- check_ccd(object)
  new_table(list(
    model = x$model, n_taxa = length(x$taxa), n_trees = x$n_trees, n_clades = x$n_clades,
    n_splits = x$n_splits, entropy = x$entropy,
    best_log_probability = x$best$log_probability %||% NA_real_
  ))
}

#' @rdname ccd
#' @export
print.ccd <- function(x, ...) {
  check_ccd(x)
  say(
    x$model, " of ", counted(x$n_trees, if (x$rooted) "rooted tree" else "unrooted tree"), " on ",
    big(length(x$taxa)), " taxa, from ", counted(nrow(x$runs), "run"), ", after a burn-in of ",
    big(sum(x$runs$n_burnin)), "."
  )
  say(big(x$n_clades), " clades and ", counted(x$n_splits, "split"), ".")
  if (is.null(x$best)) {
    say("Its clades make no fully resolved tree.")
  } else {
    say("The best tree has probability ", format_from_log(x$best$log_probability), ".")
    say(
      "The entropy is ", format_number(x$entropy, 4), " nats: as much doubt as among ",
      format_from_log(x$entropy), " equally probable trees."
    )
  }
  keys <- unique(vapply(x$sample$columns, `[[`, "", "key"))
  if (length(keys) > 0) {
    say("Annotations: ", listed(keys, 10, FALSE), ".")
  }
  invisible(x)
}

#' @rdname ccd
#' @export
plot.ccd <- function(x, ...) {
  plot(summary_tree(x, if (is.null(x$best)) "majority" else "map"), ...)
  invisible(x)
}
