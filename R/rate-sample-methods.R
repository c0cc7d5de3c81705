# Split R-hat and the effective sample size of the ranks (Vehtari et al. 2021).
mixing <- function(values, chain) {
  half <- sum(chain == 1) %/% 2
  scores <- stats::qnorm((rank(values) - 0.375) / (length(values) + 0.25))
  halves <- matrix(matrix(scores, ncol = max(chain))[seq_len(2 * half), ], half)
  centred <- rbind(halves - rep(colMeans(halves), each = half), 0 * halves)
  products <- Re(stats::mvfft(Mod(stats::mvfft(centred))^2, inverse = TRUE))
  covariance <- rowMeans(products)[seq_len(half)] / (2 * half * (half - 1))
  total <- covariance[1] * (half - 1) / half + stats::var(colMeans(halves))
  correlation <- 1 - (covariance[1] - covariance) / total
  pairs <- colSums(matrix(correlation[seq_len(half %/% 2 * 2)], 2))
  time <- 2 * sum(cummin(pairs)[cummin(pairs) > 0]) - 1
  c(
    r_hat = sqrt(total / covariance[1]), ess = length(halves) / max(time, 1 / log10(length(halves)))
  )
}

#' @rdname sample_rates
#' @export
summary.rate_sample <- function(object, ...) {
  draws <- check_rate_sample(object)$draws[, object$fit$status != "fixed", drop = FALSE]
  figures <- apply(draws, 2, function(values) {
    quantiles <- stats::quantile(values, c(0.5, 0.025, 0.975), names = FALSE)
    c(
      mean = mean(values), median = quantiles[1], lower = quantiles[2], upper = quantiles[3],
      mixing(values, object$chain)
    )
  })
  new_table(c(list(parameter = colnames(draws)), matrix_table(t(figures))))
}

#' @rdname sample_rates
#' @export
print.rate_sample <- function(x, ...) {
  table <- summary(x)
  say(
    big(nrow(x$draws)), " draws of the rates of ", trait_name(x$fit), " (", x$fit$model, "), in ",
    counted(max(x$chain), "chain"), "."
  )
  say(
    "Prior: log-normal with median ", format_number(x$prior[[1]]), " and log_sd ", x$prior[[2]],
    ".\n"
  )
  print_rows(table, 20)
  invisible(x)
}

#' @rdname sample_rates
#' @export
as.data.frame.rate_sample <- function(x, row.names = NULL, optional = FALSE, ...) {
  new_table(c(check_rate_sample(x)[c("chain", "loglik")], matrix_table(x$draws)))
}

#' @rdname sample_rates
#' @export
plot.rate_sample <- function(x, ...) {
  table <- utils::head(summary(x), 12)
  former <- graphics::par(
    mfrow = grDevices::n2mfrow(nrow(table)), mar = c(2, 4, 2.6, 0.8), mgp = c(2.6, 0.6, 0)
  )
  on.exit(graphics::par(former))
  for (i in seq_len(nrow(table))) {
    draws <- matrix(x$draws[, table$parameter[i]], ncol = max(x$chain))
    graphics::matplot(
      draws, type = "l", lty = 1, log = "y", col = paste0(axis_palette, "AA"), xlab = "", ylab = "",
      las = 1, bty = "l"
    )
    draw_heading(
      table$parameter[i],
      sprintf("A line for each chain. R-hat %.3f, ESS %.0f", table$r_hat[i], table$ess[i])
    )
  }
  invisible(x)
}
