#' @rdname synchronous_events
#' @export
as.data.frame.pair_events <- function(x, row.names = NULL, optional = FALSE, ...) {
  check_result(x, "pair_events", "synchronous_events()")$distributions
}

#' @rdname synchronous_events
#' @export
summary.pair_events <- function(object, level = 0.95, ...) {
  table <- as.data.frame(object)
  check_number(level, 0, 1)
  key <- function(x) paste(x$genotype, x$group, x$statistic, sep = "\r")
  cell <- match(key(table), key(table))
  figures <- vapply(
    split(seq_along(cell), cell),
    function(rows) {
      weighted_summary(table$value[rows], table$probability[rows], level)
    },
    numeric(6)
  )
  cells <- table[unique(cell), c("genotype", "group", "statistic")]
  new_table(c(
    cells, matrix_table(t(figures)),
    list(expected = object$expected$expected[match(key(cells), key(object$expected))])
  ))
}

#' @rdname synchronous_events
#' @export
print.pair_events <- function(x, ...) {
  table <- summary(x)
  table <- table[table$group == "All histories", ]
  gains <- table[table$statistic == "gains", ]
  say(
    if (x$kind == "synchronous") "Events synchronous with " else "Events downstream of ",
    x$phenotype, ", over ", counted(x$n_pairs, "pair"), " of histories."
  )
  say("Medians (95% intervals), and the exact expected gains:\n")
  text <- paste0(
    format_number(table$median, 2), " (", format_number(table$lower, 2), "-",
    format_number(table$upper, 2), ")"
  )
  cells <- matrix(
    "", nrow(gains), length(unique(table$statistic)),
    dimnames = list(gains$genotype, unique(table$statistic))
  )
  cells[cbind(table$genotype, table$statistic)] <- ifelse(is.na(table$median), "", text)
  print(noquote(cbind(expected = sprintf("%.2f", gains$expected), cells)[
    utils::head(order(-gains$mean), 30),
    ,
    drop = FALSE
  ]))
  if (nrow(gains) > 30) {
    say("... and ", counted(nrow(gains) - 30, "more genotype"))
  }
  invisible(x)
}

#' @rdname synchronous_events
#' @export
plot.pair_events <- function(x, statistics = NULL, genotypes = NULL, ...) {
  table <- summary(x)
  titles <- pair_statistics[[x$kind]]
  statistics <- statistics %||% setdiff(names(titles), c("losses", "discordant"))
  find_states(statistics, names(titles), "statistics")
  overall <- table[table$group == "All histories" & table$statistic == "gains", ]
  genotypes <- genotypes %||% utils::head(overall$genotype[order(-overall$mean)], 12)
  find_states(genotypes, overall$genotype, "genotypes")
  groups <- unique(table$group)
  if (length(groups) > 1) {
    groups <- utils::head(groups[-1], 8)
  }
  colours <- axis_colours(length(groups))
  legend <- plan_legend(
    c(groups, "Points: medians. Bars: 95%. Lines: ranges. Crosses: exact expectations."),
    c(colours, NA), graphics::par("din")[1]
  )
  room <- min(
    0.3 * graphics::par("din")[1], max(graphics::strwidth(genotypes, "inches", 0.85)) + 0.15
  )
  former <- graphics::par(c("mfrow", "cex", "oma", "mar", "mgp"))
  on.exit(graphics::par(former))
  graphics::par(
    mfrow = c(1, length(statistics)), cex = 0.85, mar = c(2, 0.5, 2, 0.8), mgp = c(2, 0.6, 0)
  )
  graphics::par(omi = c((legend$lines + 0.3) * 0.85 * graphics::par("cin")[2], room, 0, 0))
  for (statistic in statistics) {
    draw_intervals(
      table[table$statistic == statistic, ], genotypes, groups, colours,
      statistic %in% x$expected$statistic
    )
    if (statistic == statistics[1]) {
      graphics::text(graphics::par("usr")[1], -seq_along(genotypes), genotypes, pos = 2, xpd = NA)
    }
    draw_heading(titles[[statistic]])
  }
  draw_legend(legend, "ndc")
  invisible(x)
}

draw_intervals <- function(table, genotypes, groups, colours, is_count) {
  table <- table[table$genotype %in% genotypes & table$group %in% groups, ]
  group <- match(table$group, groups)
  y <- -match(table$genotype, genotypes) - 0.8 * ((group - 0.5) / length(groups) - 0.5)
  graphics::plot.new()
  graphics::plot.window(
    c(0, max(table$max, if (is_count) 1 else 0.05, na.rm = TRUE)), -c(length(genotypes) + 0.5, 0.5),
    yaxs = "i"
  )
  bands <- -seq(1, length(genotypes), 2)
  graphics::rect(
    graphics::par("usr")[1], bands - 0.5, graphics::par("usr")[2], bands + 0.5, col = "grey95",
    border = NA
  )
  thickness <- min(5, 45 * graphics::par("pin")[2] / length(genotypes) / length(groups))
  graphics::segments(table$min, y, table$max, y, col = colours[group], lwd = 0.8)
  graphics::segments(
    table$lower, y, table$upper, y, col = colours[group], lwd = thickness, lend = "butt"
  )
  graphics::points(
    table$median, y, pch = 21, bg = colours[group], col = "white", cex = 0.4 + thickness / 6
  )
  graphics::points(table$expected, y, pch = 4, cex = 0.3 + thickness / 12)
  ticks <- graphics::axTicks(1)
  graphics::axis(1, if (is_count) ticks[ticks == round(ticks)] else ticks)
}
