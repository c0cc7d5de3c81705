#' Summarise counts of events, by axis
#'
#' Table 1 of Boyko et al. (2025): weighted medians with ranges, and intervals.
#'
#' @param object,x The result of [count_events()].
#' @param by An `axes` object made from the same histories, or a group for each history; 0 is noise.
#' @param level The probability within the central interval.
#' @param statistics The columns to use. By default, those of the paper's table; with more than two
#'   states, the transitions and introductions.
#' @param ... Not used.
#' @return A data frame with a row for each `group` and `statistic`: the number of `histories`,
#'   their `weight`, and the weighted `mean`, `median`, `min`, `max`, `lower` and `upper`. The first
#'   group is the best of all histories, and the second all that were counted.
#' @inherit compute_joint_unc references
#' @examples
#' outbreak <- example_outbreak()
#' fit <- fit_markov(outbreak$phy, outbreak$data, trait = "phenotype")
#' set.seed(1)
#' histories <- compute_joint_unc(fit)
#' counts <- count_events(histories)
#' summary(counts, by = find_axes(histories, k = 3))
#' plot(counts)
#' @export
summary.event_counts <- function(object, by = NULL, level = 0.95, statistics = NULL, ...) {
  statistics <- pick_statistics(object, statistics)
  check_number(level, 0, 1)
  sets <- c(list("All histories" = object), split(object, axis_groups(by, object$history)))
  best <- attr(object, "best")
  if (!is.null(best)) {
    best[setdiff(c("weight", statistics), names(best))] <- 0
    sets <- c(list("Best history" = replace(best, "weight", 1)), sets)
  }
  rows <- lapply(sets, function(set) {
    vapply(set[statistics], weighted_summary, numeric(6), set$weight, level)
  })
  each <- function(x) rep(unname(x), each = length(statistics))
  table <- c(
    list(
      group = each(names(sets)),
      statistic = rep(statistics, length(sets)),
      histories = each(vapply(sets, nrow, 0L)),
      weight = each(replace(
        vapply(sets, function(set) sum(set$weight), 0), names(sets) == "Best history", NA
      ))
    ),
    matrix_table(t(do.call(cbind, rows)))
  )
  structure(new_table(table), level = level, class = c("event_summary", "data.frame"))
}

pick_statistics <- function(counts, statistics) {
  if (!all(c("history", "weight") %in% names(counts))) {
    refuse("object", "counts with their `history` and `weight`", counts)
  }
  usual <- c(
    "singletons", "clusters", "cluster_isolates", "gains", "losses", "continuations_present"
  )
  if (is.null(statistics)) {
    statistics <- if (any(usual %in% names(counts))) {
      intersect(usual, names(counts))
    } else {
      grep("^(transitions$|introductions )", names(counts), value = TRUE)
    }
  }
  if (length(statistics) == 0 || !all(statistics %in% names(counts))) {
    refuse("statistics", "names of columns of the counts", statistics)
  }
  statistics
}

# A factor of the group of each of the `histories`, or an empty one.
axis_groups <- function(by, histories) {
  if (is.null(by)) {
    return(factor(rep(NA, length(histories))))
  }
  groups <- if (inherits(by, "axes")) by$cluster else by
  if (
    !is.atomic(groups) ||
      anyNA(groups) ||
      (length(groups) != length(histories) && length(histories) == max(histories)) ||
      length(groups) < max(histories)
  ) {
    refuse("by", paste("axes of the same", max(histories), "histories, or a group for each"), by)
  }
  groups <- groups[histories]
  if (!is.numeric(groups)) {
    return(factor(groups))
  }
  levels <- sort(unique(groups))
  levels <- c(levels[levels != 0], levels[levels == 0])
  factor(groups, levels, ifelse(levels == 0, "Noise", paste("Axis", levels)))
}

#' @export
print.event_summary <- function(x, ...) {
  if (
    is.null(attr(x, "level")) ||
      !all(
        c("group", "statistic", "median", "min", "max", "lower", "upper", "histories") %in% names(x)
      )
  ) {
    return(NextMethod())
  }
  groups <- unique(x$group)
  wide <- function(text) {
    cells <- matrix(
      "", length(groups), length(unique(x$statistic)), dimnames = list(groups, unique(x$statistic))
    )
    cells[cbind(x$group, x$statistic)] <- text
    cells
  }
  span <- function(low, high) paste0(format_number(low, 7), "-", format_number(high, 7))
  medians <- wide(paste0(
    format_number(x$median, 7), ifelse(x$histories > 1, paste0(" (", span(x$min, x$max), ")"), "")
  ))
  say("Weighted medians (ranges):")
  print(noquote(cbind(histories = x$histories[match(groups, x$group)], medians)))
  say("\nCentral ", format_percent(attr(x, "level")), " intervals:")
  print(noquote(wide(span(x$lower, x$upper))[groups != "Best history", , drop = FALSE]))
  invisible(x)
}

#' @rdname summary.event_counts
#' @export
plot.event_counts <- function(x, statistics = NULL, ...) {
  statistics <- utils::head(pick_statistics(x, statistics), 12)
  former <- graphics::par(
    mfrow = rev(grDevices::n2mfrow(length(statistics))), mar = c(2.4, 3.6, 2, 0.8),
    mgp = c(2.6, 0.6, 0)
  )
  on.exit(graphics::par(former))
  for (statistic in statistics) {
    shares <- tapply(x$weight, x[[statistic]], sum)
    draw_counts(as.numeric(names(shares)), shares / sum(shares))
    draw_heading(statistic)
  }
  invisible(x)
}
