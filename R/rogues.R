#' Taxa whose place in the tree is most in doubt
#'
#' Scores each taxon by the entropy that is saved if it is removed from every tree.
#'
#' Under CCD1 the savings of all taxa come at once. Under CCD0 and CCD2 each takes as long as
#' [ccd()] itself, so only the `n` that save most under CCD1 are computed.
#'
#' @inheritParams tree_probability
#' @param n How many taxa to compute under CCD0 or CCD2. By default all, or as many as take about
#'   half a minute and at least 5.
#' @return A data frame, the worst rogue first: each `taxon`, the `entropy_saved` in nats (`NA` if
#'   it was not computed), and `ccd1_saved`.
#' @examples
#' trees <- ccd(system.file("extdata", "outbreak.trees.gz", package = "jointasr"))
#' head(rogue_taxa(trees, n = 10))
#' @export
rogue_taxa <- function(x, n = NULL) {
  n_taxa <- length(check_ccd(x)$taxa)
  if (n_taxa < 3) {
    abort("tree", "Removing a taxon needs three taxa or more.")
  }
  without <- function(taxa, model) {
    call_rust(
      rs_entropy_without, sample = x$sample, model = model, taxa = taxa, .label = "Removing taxa"
    )
  }
  by_ccd1 <- rep(NA_real_, n_taxa)
  if (length(x$sample$polytomy) == 0) {
    by_ccd1 <- call_rust(rs_observed_savings, sample = x$sample, .label = "Removing taxa")
    # Without the first taxon, unrooted trees are rooted elsewhere.
    if (!x$rooted) by_ccd1[1] <- ccd(x, "CCD1")$entropy - without(1L, "CCD1")
  }
  saved <- by_ccd1
  if (x$model != "CCD1") {
    affordable <- max(5, 2e8 %/% (as.double(n_taxa) * x$n_trees + x$n_splits / 2))
    chosen <- utils::head(
      order(-by_ccd1),
      if (!is.null(n)) {
        check_count(n)
      } else if (anyNA(by_ccd1)) {
        n_taxa
      } else {
        affordable
      }
    )
    saved <- replace(rep(NA_real_, n_taxa), chosen, x$entropy - without(chosen, x$model))
  }
  new_table(lapply(
    list(taxon = x$taxa, entropy_saved = saved, ccd1_saved = by_ccd1), `[`, order(-saved, -by_ccd1)
  ))
}
