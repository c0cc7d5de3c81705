#' Stochastic maps: full paths along the branches
#'
#' `stochastic_maps()` draws the states of all nodes from the posterior, and then the changes along
#' each branch given its two ends, exactly, by uniformisation. `expected_changes()` gives the
#' averages of such maps with no sampling. Both count every change along a branch, unlike
#' [count_events()].
#'
#' @param fit A `markov_fit` or a `corhmm` object, with any [view][view_states].
#' @param n The number of maps.
#' @param given What to condition on: a claim as in [claim_probability()], such as
#'   `axes$rules[[1]]`; or, for maps, a [histories] object, from which each map draws its internal
#'   states by `weight`. For an axis that is not exact, that is `histories[axes$cluster == 1]`.
#' @return `stochastic_maps()` gives a `multiSimmap`, which phytools plots and describes.
#'   `expected_changes()` gives a list of the expected `changes` from each state (rows) to each
#'   other, and the expected `time` in each.
#' @examples
#' outbreak <- example_outbreak()
#' fit <- fit_markov(outbreak$phy, outbreak$data, trait = "phenotype")
#' set.seed(1)
#' maps <- stochastic_maps(fit, 100)
#' rowMeans(sapply(unclass(maps), function(map) colSums(map$mapped.edge)))
#' expected_changes(fit)
#' @export
stochastic_maps <- function(fit, n = 1, given = NULL) {
  fit <- check_fit(fit)
  n <- check_count(n)
  histories <- if (inherits(given, "histories")) {
    as_histories(without_view(given), without_view(fit))
  }
  picked <- integer()
  if (is.null(histories)) {
    fit <- condition_on(fit, given)
  } else if (any(histories$log_probability == -Inf)) {
    abort("impossible", "Some of the histories in `given` are impossible under the fit.")
  } else {
    picked <- sample.int(length(given), n, replace = TRUE, prob = given$weight)
  }
  drawn <- call_rust(
    rs_maps, fit = fit, n = n, histories = histories, picked = picked, seed = draw_seed(),
    .label = "Drawing maps"
  )
  new_simmaps(drawn, fit, n)
}

# The stretches of the edges that change, by `map` and `edge`, with those that look alike joined.
map_stretches <- function(drawn, fit) {
  map <- rep(seq_along(drawn$n_stretches), drawn$n_stretches)
  state <- in_view(drawn$state, fit)
  new_edge <- c(TRUE, diff(drawn$node) != 0 | diff(map) != 0)[seq_along(map)]
  starts <- new_edge | c(TRUE, diff(state) != 0)[seq_along(map)]
  time <- if (all(starts)) drawn$time else as.vector(rowsum(drawn$time, cumsum(starts)))
  list(
    map = map[starts], edge = match(drawn$node[starts], fit$phy$edge[, 2]), state = state[starts],
    time = time, first = new_edge[starts]
  )
}

new_simmaps <- function(drawn, fit, n) {
  phy <- fit$phy
  phy[c("maps", "mapped.edge", "Q", "logL")] <- NULL
  labels <- shown_states(fit)
  n_edges <- nrow(phy$edge)
  states <- matrix(in_view(drawn$states, fit), ncol = n)
  stretches <- map_stretches(drawn, fit)
  as_pieces <- function(time, state, piece) {
    unname(split(
      stats::setNames(time, labels[state]),
      structure(piece, levels = as.character(seq_len(max(0, piece))), class = "factor")
    ))
  }
  # Maps share the one vector of an edge that stays in one state.
  cell <- (states[phy$edge[, 2], , drop = FALSE] - 1L) * n_edges + seq_len(n_edges)
  used <- which(tabulate(cell, n_edges * length(labels)) > 0)
  plain <- vector("list", max(used))
  plain[used] <- as_pieces(
    phy$edge.length[(used - 1L) %% n_edges + 1L], (used - 1L) %/% n_edges + 1L, seq_along(used)
  )
  changed <- (stretches$map - 1) * n_edges + stretches$edge
  paths <- c(plain, as_pieces(stretches$time, stretches$state, cumsum(stretches$first)))
  path <- replace(cell, changed[stretches$first], length(plain) + seq_len(sum(stretches$first)))
  times <- edge_times(stretches, cell, changed, phy$edge.length, length(labels))
  edge_names <- list(paste(phy$edge[, 1], phy$edge[, 2], sep = ","), labels)
  template <- c(unclass(phy), list(maps = NA, mapped.edge = NA, Q = fit$Q, logL = fit$loglik))
  marks <- list(
    names = names(template), class = c("simmap", "phylo"), order = attr(phy, "order"),
    map.order = "right-to-left"
  )
  one_map <- function(i) {
    map <- template
    map$maps <- paths[path[, i]]
    map$mapped.edge <- matrix(times[, i], n_edges, dimnames = edge_names)
    `attributes<-`(map, marks)
  }
  structure(lapply(seq_len(n), one_map), class = c("multiSimmap", "multiPhylo"))
}

# A column for each map, of the time that each edge spends in each state. `cell` is where an edge
# that stays in one state has its length, and `changed` are the places in `cell` of the stretches.
edge_times <- function(stretches, cell, changed, lengths, k) {
  height <- length(lengths) * k
  times <- matrix(0, height, ncol(cell))
  times[c(cell) + rep((seq_len(ncol(cell)) - 1) * height, each = nrow(cell))] <- lengths
  times[cell[changed] + (stretches$map - 1) * height] <- 0
  at <- (stretches$map - 1) * height + (stretches$state - 1) * length(lengths) + stretches$edge
  times[unique(at)] <- rowsum(stretches$time, match(at, at), reorder = FALSE)
  times
}

#' @rdname stochastic_maps
#' @export
expected_changes <- function(fit, given = NULL) {
  fit <- condition_on(check_fit(fit), given)
  table <- matrix(call_rust(rs_expected_changes, fit = fit), length(fit$states))
  labels <- shown_states(fit)
  time <- as.vector(columns_in_view(t(diag(table)), fit))
  changes <- t(columns_in_view(t(columns_in_view(table, fit)), fit))
  diag(changes) <- 0
  dimnames(changes) <- list(from = labels, to = labels)
  list(changes = changes, time = stats::setNames(time, labels))
}
