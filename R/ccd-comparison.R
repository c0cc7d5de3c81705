#' Which model suits a sample, and whether two runs agree
#'
#' `compare_ccds()` holds out each of `n_folds` blocks of consecutive trees in turn, and fits all
#' three models to the rest. Few held-out trees of a hard problem have any probability at all, so
#' the models are ranked by how well their clade probabilities predict the block's clade
#' frequencies, and coverage is reported apart. CCD1 and CCD2 predict clades equally well, so
#' between them the error over patterns of two splits, one within the other, decides. This measures
#' probabilities of clades, not which summary tree is best.
#'
#' @param x,y A `ccd`, from [ccd()]. `compare_runs()` also takes what that does, with the default
#'   burn-in; or one `ccd` of two runs, and no `y`.
#' @param n_folds The number of blocks.
#' @param min_frequency Clades count if they are this frequent in either run.
#' @param ... Not used.
#' @return `compare_ccds()` gives a data frame, best first, with each `model`'s `squared_error`,
#'   summed over clades and averaged over blocks; the `standard_error` of its excess over the best;
#'   its `pattern_error`; its `coverage`, the share of held-out trees that it gives any probability;
#'   and its mean `log_probability` of the trees that all three cover.
#'
#'   `compare_runs()` gives a data frame of each clade's `size`, its frequency in the `first` and
#'   `second` run, and its `taxa`, with the greatest difference first. It prints the average
#'   standard deviation of the frequencies, for which under 0.01 is commonly taken as agreement.
#' @examples
#' path <- system.file("extdata", "outbreak.trees.gz", package = "jointasr")
#' compare_ccds(ccd(path))
#' runs <- compare_runs(ccd(path), ccd(path, burnin = 0.7))
#' runs
#' plot(runs)
#' @export
compare_ccds <- function(x, n_folds = 5) {
  check_resolved(check_ccd(x)$sample, "The comparison")
  n_folds <- check_count(n_folds, 2, max(2, x$n_trees))
  if (x$n_trees < 2) {
    abort("tree", "The comparison needs two trees or more.")
  }
  found <- call_rust(
    rs_held_out, sample = x$sample, n_folds = n_folds, .label = "Holding out trees"
  )
  errors <- matrix(vapply(found, `[[`, 0, "squared_error"), 3)
  logs <- do.call(
    cbind,
    lapply(1:3, function(model) {
      unlist(lapply(found[seq(model, length(found), 3)], `[[`, "log_probability"))
    })
  )
  pattern_error <- rowMeans(matrix(vapply(found, `[[`, 0, "pattern_error"), 3))
  ranked <- order(round(rowMeans(errors), 9), round(pattern_error, 9))
  table <- list(
    model = c("CCD0", "CCD1", "CCD2"),
    squared_error = rowMeans(errors),
    standard_error = apply(errors, 1, function(own) {
      stats::sd(round(own - errors[ranked[1], ], 9))
    }) /
      sqrt(n_folds),
    pattern_error = pattern_error,
    coverage = colMeans(is.finite(logs)),
    log_probability = colMeans(logs[is.finite(rowSums(logs)), , drop = FALSE])
  )
  new_table(lapply(table, `[`, ranked))
}

#' @rdname compare_ccds
#' @export
compare_runs <- function(x, y = NULL, min_frequency = 0.1) {
  as_sample <- function(x, ...) {
    if (inherits(x, "ccd")) check_ccd(x)$sample else read_sample(x, 0.1, ...)
  }
  first <- as_sample(x)
  taxa <- first$taxa
  if (is.null(y)) {
    if (nrow(first$runs) != 2) {
      abort("argument", "Give two runs: `x` and `y`, or an `x` made from two.")
    }
    second <- sample_slice(first, first$runs$n_used[1] + 1, first$n_trees)
    first <- sample_slice(first, 1, first$runs$n_used[1])
  } else {
    second <- as_sample(y, first$rooted, taxa)
    if (!identical(taxa, second$taxa) || first$rooted != second$rooted) {
      abort("tree", "The two runs differ in their taxa, or in whether they are rooted.")
    }
  }
  found <- call_rust(
    rs_compare_runs, sample = first, other = second, least = check_number(min_frequency, 1e-12, 1)
  )
  ranked <- order(-abs(found$first - found$second), -found$first, found$size, found$least)
  structure(
    new_table(lapply(found[c("size", "first", "second", "taxa")], `[`, ranked)),
    class = c("run_comparison", "data.frame")
  )
}

#' @export
`[.run_comparison` <- function(x, ...) as.data.frame(x)[...]

describe_agreement <- function(x) {
  difference <- abs(x$first - x$second)
  paste0(
    "Average standard deviation ", format_number(sum(difference) / max(1, nrow(x)) / sqrt(2), 2),
    "; greatest difference ", format_number(max(0, difference), 2)
  )
}

#' @rdname compare_ccds
#' @export
print.run_comparison <- function(x, ...) {
  say("Frequencies of ", counted(nrow(x), "clade"), " in two runs. ", describe_agreement(x), ".\n")
  shown <- x[seq_len(min(5, nrow(x))), ]
  shown$taxa <- vapply(shown$taxa, listed, "", most = 2, quote = FALSE)
  print_rows(shown)
  invisible(x)
}

#' @rdname compare_ccds
#' @export
plot.run_comparison <- function(x, ...) {
  former <- graphics::par(mar = c(3.6, 3.8, 2.6, 0.8), mgp = c(2.3, 0.6, 0))
  on.exit(graphics::par(former))
  graphics::plot(
    x$first, x$second, xlim = 0:1, ylim = 0:1, pch = 16, col = "#0072B299", xlab = "First run",
    ylab = "Second run", las = 1, bty = "l"
  )
  graphics::abline(0, 1, lty = 2)
  draw_heading("Frequencies of clades", describe_agreement(x))
  invisible(x)
}
