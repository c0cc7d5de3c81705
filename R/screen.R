#' Screen many genotypes against one phenotype
#'
#' Fits each genotype, and scores it by the expected number of edges on which it and the phenotype
#' are both gained or both lost, over all histories of both.
#'
#' The p-value is the share of null phenotypes that score at least as high. They evolve on the tree
#' at the phenotype's fitted rates, from its root's posterior, with the same tips unknown, and are
#' reconstructed at those rates. All genotypes share them, and each stops drawing after 50 matches.
#' The test is one-sided: it does not find genotypes that are lost as the phenotype is gained. It
#' trusts the branch lengths, so traits that both change more on some branches than their lengths
#' suggest, as under recombination or poor sequencing, look associated.
#'
#' @inheritParams fit_markov
#' @param phenotype One trait, as `data` in [fit_markov()]; or its `markov_fit`.
#' @param genotypes A table or matrix of tips by genotypes, or of genotypes by tips as Roary and
#'   Panaroo write it, or the path of one. Cells are 0 and 1, `FALSE` and `TRUE`, or two names of
#'   which one means absent (see [count_events()]). `NA`, `""` and `"?"` are unknown.
#' @param model,root `"ER"` or `"ARD"`, and the root prior, for every trait that is fitted here.
#' @param present The phenotype's state that means present.
#' @param n_nulls The most null phenotypes, and so one over the least p-value. By default 100 for
#'   each genotype, from 10,000 to 10 million.
#' @param histories `"all"`, or `"best"` to score only the best history of each trait.
#' @param x,object The result.
#' @param ... Not used.
#' @return A data frame with a row for each `genotype`, in the order given: its `status`
#'   (`"tested"`, `"invariant"`, or what is wrong with it), `gain_rate`, `loss_rate`, `loglik`, the
#'   expected `gains`, `losses`, `synchronous_gains` and `synchronous_losses`, their sum `score`,
#'   `n_nulls`, `p_value`, and `fdr` by Benjamini and Hochberg. A column that repeats an earlier one
#'   names it in `same_as`, and the two count as one test. `summary()` gives the tested rows, the
#'   strongest first.
#' @references Besag, J. and Clifford, P. (1991). Sequential Monte Carlo p-values. *Biometrika* 78,
#'   301-304.
#' @examples
#' outbreak <- example_outbreak()
#' set.seed(1)
#' screen_traits(outbreak$phy, outbreak$data[c("isolate", "phenotype")], outbreak$data[-(2:4)])
#' @order 1
#' @export
screen_traits <- function(
  phy, phenotype, genotypes, model = "ER", root = "flat", present = NULL, n_nulls = NULL,
  histories = "all"
) {
  phy <- check_phylo(phy)
  check_choice(model, c("ER", "ARD"))
  check_choice(histories, c("all", "best"))
  fit <- if (inherits(phenotype, c("markov_fit", "corhmm"))) {
    check_fit(phenotype)
  } else {
    fit_markov(phy, phenotype, model = model, root = root)
  }
  check_same_tree(phy, fit$phy, "`phy` and the phenotype's fit")
  view <- event_view(fit, present, need_binary = TRUE)
  if (sum(expected_transitions(fit, view)[2:3]) < 1e-6) {
    abort("data", "The phenotype never changes, so nothing can change with it.")
  }
  coded <- code_genotypes(genotypes, phy)
  index <- observed_index(model, list(1:2))
  binary <- list(
    index = index, states = 1:2, root = check_root(root, c("0", "1"), c("0", "1")),
    error_slopes = list(), variable_only = FALSE
  )
  first <- call_rust(rs_first_equal_column, cells = coded$cells, n_rows = n_tips(phy))
  distinct <- unique(first)
  n_nulls <- check_count(n_nulls %||% min(1e7, max(1e4, 100 * length(distinct))), name = "n_nulls")
  input <- list(
    fit = fit, view = view, model = model_input(binary), best_only = histories == "best",
    n_nulls = n_nulls, seed = draw_seed()
  )
  piece <- function(numbers) coded$cells[, distinct[numbers], drop = FALSE]
  chunks <- map_chunks(
    chunk_numbers(length(distinct), min(64, n_workers())), piece, screen_chunk, input,
    "distinct genotypes"
  )
  found <- do.call(Map, c(c, chunks))
  screen_table(lapply(found, `[`, match(first, distinct)), coded, first)
}

screen_chunk <- function(cells, input) {
  call_rust_with(rs_screen, input, cells = cells, .label = "Screening genotypes")
}

# `first` is the first column that equals each.
screen_table <- function(found, coded, first) {
  found$status[coded$faulty] <- "not binary"
  tested <- found$status == "tested"
  repeated <- tested & first != seq_along(first)
  fdr <- rep(NA_real_, length(first))
  fdr[tested & !repeated] <- stats::p.adjust(found$p_value[tested & !repeated], "BH")
  failed <- !tested & found$status != "invariant"
  if (any(failed)) {
    warn(
      "Could not test ", counted(sum(failed), "genotype"), ": ", listed(coded$name[failed]),
      ". See `status`."
    )
  }
  table <- c(
    list(genotype = coded$name),
    found[setdiff(names(found), c("n_nulls", "p_value"))],
    list(
      score = found$synchronous_gains + found$synchronous_losses, n_nulls = found$n_nulls,
      p_value = found$p_value, fdr = fdr[first],
      same_as = ifelse(repeated, coded$name[first], NA_character_)
    )
  )
  structure(new_table(table), class = c("trait_screen", "data.frame"))
}
