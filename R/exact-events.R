#' Exact probabilities of events
#'
#' These sum over all histories, with no sampling. `edge_probabilities()` says where changes
#' happened, `event_distribution()` how many there were and how probable a single origin is, and
#' `transition_table()` how many of each kind to expect.
#'
#' An event is a difference between the two ends of an edge, as in [count_events()]. A gain and a
#' loss along one edge are no event, and two steps along one edge are one. [stochastic_maps()] and
#' [expected_changes()] count every change along the branches, so their numbers are higher, and much
#' higher where branches are long.
#'
#' @inheritParams marginal_states
#' @param from,to States; each may name several. For `event_distribution()`, `to` is by default the
#'   state that is present (see [count_events()]), and `from` all others. For
#'   `edge_probabilities()`, all.
#' @param given A claim as in [claim_probability()], such as the rule of an axis, to condition on.
#' @param x For `transition_table()`, a fit or a [histories] object. Otherwise, an
#'   `event_distribution`.
#' @param object,... An `event_distribution`; not used.
#' @return `edge_probabilities()` gives a data frame with a row for each edge and change: the `node`
#'   below the edge, its `parent`, `from`, `to` and `probability`.
#'
#'   `event_distribution()` gives a data frame of each number `n`, the `probability` of that many
#'   events, and the `origin_probability` of that many origins: a root that is already in `to` is
#'   one more. Probabilities under 1e-30 are left out, and those near that are inexact.
#'
#'   `transition_table()` gives a matrix of the mean number of edges from each state (rows) to each
#'   state: exact for a fit, and weighted for histories.
#' @examples
#' outbreak <- example_outbreak()
#' fit <- fit_markov(outbreak$phy, outbreak$data, trait = "phenotype")
#' event_distribution(fit)
#' subset(edge_probabilities(fit, to = "resistant"), probability > 0.9)
#' transition_table(fit_markov(outbreak$phy, outbreak$data, trait = "ward"))
#' @export
edge_probabilities <- function(fit, from = NULL, to = NULL, given = NULL) {
  fit <- condition_on(check_fit(fit), given)
  view <- observed_view(fit)
  labels <- view$labels
  changes <- expand.grid(
    to = find_states(to %||% labels, labels, "to"),
    from = find_states(from %||% labels, labels, "from")
  )
  changes <- unique(changes[changes$from != changes$to, ])
  edges <- fit$phy$edge[order(fit$phy$edge[, 2]), , drop = FALSE]
  check_memory(48 * nrow(edges) * nrow(changes), "The table of edges and changes")
  new_table(list(
    node = rep(edges[, 2], each = nrow(changes)), parent = rep(edges[, 1], each = nrow(changes)),
    from = rep(labels[changes$from], nrow(edges)), to = rep(labels[changes$to], nrow(edges)),
    probability = change_probabilities(fit, view, changes$from, changes$to)
  ))
}

# For each edge in turn, the probability that it goes from each group in `from` to that in `to`.
change_probabilities <- function(fit, view, from, to) {
  call_rust(rs_edge_probabilities, fit = fit, view = view, from = from, to = to)
}

expected_transitions <- function(fit, view) {
  matrix(call_rust(rs_expected_transitions, fit = fit, view = view), length(view$labels))
}

#' @rdname edge_probabilities
#' @export
transition_table <- function(x, given = NULL) {
  fit <- fit_of(x)
  view <- observed_view(fit)
  k <- length(view$labels)
  means <- if (inherits(x, "histories")) {
    if (!is.null(given)) {
      abort("argument", "`given` needs a fit. Pick among histories with `[`.")
    }
    counts <- call_rust(rs_transitions, histories = x, view = view, seed = draw_seed())
    dim(counts) <- c(2 * k * k, length(x))
    matrix((counts %*% x$weight)[seq_len(k * k)], k, byrow = TRUE)
  } else {
    expected_transitions(condition_on(fit, given), view)
  }
  `dimnames<-`(means, list(from = view$labels, to = view$labels))
}

#' @rdname edge_probabilities
#' @export
event_distribution <- function(fit, from = NULL, to = NULL, given = NULL) {
  fit <- condition_on(check_fit(fit), given)
  view <- if (is.null(from) && is.null(to)) event_view(fit) else observed_view(fit)
  labels <- view$labels
  groups <- seq_along(labels)
  if (isTRUE(view$binary)) {
    to <- labels[2]
  }
  to_groups <- if (!is.null(to)) find_states(to, labels, "to")
  from <- if (is.null(from)) setdiff(groups, to_groups) else find_states(from, labels, "from")
  to <- to_groups %||% if (length(from) < length(groups)) setdiff(groups, from) else groups
  laws <- call_rust(
    rs_count_law, fit = fit, view = view, from = from, to = to, .label = "Counting events"
  )
  numbers <- lapply(laws, function(law) law$first + seq_along(law$probability) - 1L)
  n <- seq.int(min(unlist(numbers)), max(unlist(numbers)))
  spread <- function(i) replace(numeric(length(n)), match(numbers[[i]], n), laws[[i]]$probability)
  structure(
    new_table(list(n = n, probability = spread(1), origin_probability = spread(2))),
    change = paste(
      "from", listed(labels[from], quote = FALSE), "to", listed(labels[to], quote = FALSE)
    ),
    class = c("event_distribution", "data.frame")
  )
}

#' @rdname edge_probabilities
#' @export
summary.event_distribution <- function(object, ...) {
  c(
    weighted_summary(object$n, object$probability, 0.95)[c("mean", "median", "lower", "upper")],
    single_origin = sum(object$origin_probability[object$n == 1])
  )
}

#' @export
`[.event_distribution` <- function(x, ...) as.data.frame(x)[...]

#' @rdname edge_probabilities
#' @export
print.event_distribution <- function(x, ...) {
  figures <- summary(x)
  single <- figures[["single_origin"]]
  say(
    "Changes ", attr(x, "change"), ": ", format_number(figures[["mean"]], 4), " expected, median ",
    figures[["median"]], ", 95% from ", figures[["lower"]], " to ", figures[["upper"]], "."
  )
  say(
    "A single origin has probability ",
    if (single > 1e-25) format_number(single) else "under 1e-25", ".\n"
  )
  print(x[sort(utils::head(order(-x$probability), 10)), ], row.names = FALSE, digits = 3)
  invisible(x)
}

#' @rdname edge_probabilities
#' @export
plot.event_distribution <- function(x, ...) {
  former <- graphics::par(mar = c(4.2, 4.4, 2.6, 0.8), mgp = c(3.1, 0.6, 0))
  on.exit(graphics::par(former))
  draw_counts(x$n, x$probability, "Number of changes")
  draw_heading(paste("Changes", attr(x, "change")), "Exact, over all histories")
  invisible(x)
}
