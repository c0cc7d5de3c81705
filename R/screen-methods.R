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
