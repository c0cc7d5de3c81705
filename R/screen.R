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
  if (sum(edge_cells(fit, view, 2:3, summed = TRUE)) < 1e-6) {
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

# Tips x genotypes of 1 for absent, 2 for present and 0 for unknown, with each column's `name` and
# whether it is `faulty`.
code_genotypes <- function(genotypes, phy) {
  if (is_string(genotypes)) {
    genotypes <- read_table_file(genotypes)
  }
  if (sum(colnames(genotypes) %in% phy$tip.label) > max(1, NCOL(genotypes) / 2 - 1)) {
    genotypes <- transposed_table(genotypes, phy$tip.label)
  }
  table <- split_table(genotypes, phy$tip.label, "genotypes")
  usable <- vapply(table$columns, is.atomic, NA)
  rows <- match_tips(phy$tip.label, table$names, table$columns[usable], "genotypes")
  check_memory(10 * length(rows) * length(usable), "The table of genotypes")
  cells <- vapply(table$columns, code_genotype, rows, rows, USE.NAMES = FALSE)
  dim(cells) <- c(length(rows), length(usable))
  faulty <- is.na(colSums(cells))
  cells[, faulty] <- 0L
  list(cells = cells, name = names(table$columns), faulty = faulty)
}

transposed_table <- function(table, tip_labels) {
  if (is.data.frame(table)) {
    table <- as.data.frame(table)
    names <- if (names(table)[1] %in% tip_labels) rownames(table) else as_text(table[[1]])
    table <- as.matrix(if (names(table)[1] %in% tip_labels) table else table[-1])
    rownames(table) <- names
  }
  t(table)
}

# All NA if the column is not binary.
code_genotype <- function(column, rows) {
  if (!is.atomic(column)) {
    return(rep(NA_integer_, length(rows)))
  }
  column <- column[rows]
  if (is.numeric(column) || is.logical(column)) {
    return(match(column, c(NA, 0, 1)) - 1L)
  }
  distinct <- unique(column)
  text <- tolower(trim(as.character(distinct)))
  states <- unique(text[!is_unknown(text)])
  absent <- states %in% absent_names
  binary <- length(states) < 2 ||
    (length(states) == 2 && sum(absent) == 1 && !any(grepl("^([2-9]|[0-9]{2})", states)))
  codes <- c(2L - absent, 0L)[match(text, states, nomatch = length(states) + 1L)]
  if (binary) codes[match(column, distinct)] else rep(NA_integer_, length(rows))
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

#' @export
`[.trait_screen` <- function(x, ...) as.data.frame(x)[...]

#' @rdname screen_traits
#' @export
summary.trait_screen <- function(object, ...) {
  object[
    order(object$p_value, -object$score, na.last = NA),
    c("genotype", "gains", "losses", "score", "p_value", "fdr")
  ]
}

#' @rdname screen_traits
#' @export
print.trait_screen <- function(x, ...) {
  tested <- summary(x)
  say(
    counted(nrow(x), "genotype"), ": ", big(nrow(tested)), " tested, ",
    big(sum(x$status == "invariant")), " invariant. ", big(sum(tested$fdr <= 0.05)),
    " at a false discovery rate of 5%.\n"
  )
  if (nrow(tested) > 0) {
    print_rows(tested)
  }
  invisible(x)
}

#' @rdname screen_traits
#' @export
plot.trait_screen <- function(x, ...) {
  tested <- summary.trait_screen(x[is.na(x$same_as), ])
  if (nrow(tested) == 0) {
    abort("data", "No genotype was tested, so there is nothing to draw.")
  }
  former <- graphics::par(mar = c(3.8, 3.8, 2.6, 0.8), mgp = c(2.4, 0.6, 0))
  on.exit(graphics::par(former))
  expected <- -log10(stats::ppoints(nrow(tested), 0))
  seen <- -log10(tested$p_value)
  found <- tested$fdr <= 0.05
  graphics::plot(
    expected, seen, pch = 16, col = ifelse(found, "#D55E00", "grey50"), xlim = c(0, max(expected)),
    ylim = c(0, max(seen, expected)), xlab = "Expected -log10 p", ylab = "Observed -log10 p",
    las = 1, bty = "l"
  )
  graphics::abline(0, 1, lty = 2)
  # Labels go down from the strongest, a line apart.
  named <- utils::head(which(found), 8)
  step <- graphics::yinch(0.16)
  heights <- cummin(seen[named] + step * seq_along(named)) - step * seq_along(named)
  if (length(named) > 0) {
    left <- 0.7 * min(expected[named])
    graphics::segments(left, heights, expected[named], seen[named], col = "grey70")
    graphics::text(left, heights, tested$genotype[named], pos = 2, cex = 0.8, xpd = NA)
  }
  draw_heading("Genotypes against the null", "Orange: a false discovery rate of 5% or less")
  invisible(x)
}
