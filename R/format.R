# Numbers and tables in printed output.

big <- function(n) {
  if (is.finite(n) && n >= 1e15) {
    return(format(n, digits = 3))
  }
  formatC(n, format = "f", digits = 0, big.mark = ",")
}

# Takes natural logs, since the numbers themselves may be out of a double's range.
format_from_log <- function(log_x, digits = 3) {
  exponent <- floor(log_x / log(10) + 1e-4)
  text <- sprintf("%.*fe%+.0f", digits - 1, exp(log_x - exponent * log(10)), exponent)
  plain <- !is.finite(log_x) | (exponent >= -4 & exponent < 6)
  text[plain] <- format_number(exp(log_x[plain]), digits)
  text
}

format_number <- function(x, digits = 3) {
  vapply(signif(x, digits), format, "", big.mark = ",", digits = digits)
}

format_percent <- function(share) {
  paste0(format_number(100 * share), "%")
}

say <- function(...) {
  cat(..., "\n", sep = "")
}

print_rows <- function(table, most = 10) {
  print(utils::head(table, most), row.names = FALSE, digits = 4)
  if (nrow(table) > most) say("... and ", counted(nrow(table) - most, "more row"))
}

# Skips the checks of data.frame(), which cost more than many results.
new_table <- function(columns) {
  n_rows <- if (length(columns) > 0) length(columns[[1]]) else 0L
  structure(columns, class = "data.frame", row.names = .set_row_names(n_rows))
}

matrix_table <- function(x) {
  new_table(stats::setNames(lapply(seq_len(ncol(x)), function(j) unname(x[, j])), colnames(x)))
}
