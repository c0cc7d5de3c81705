#' Count gains, losses and clusters in each history
#'
#' An event is a change of observed state between the two ends of an edge; rate classes play no
#' part. An edge to a tip counts unless that tip is unknown or ambiguous. With tip error, a tip's
#' true state is drawn given its parent's. A trait that is present at the root is one origin, and no
#' gain.
#'
#' @section Singletons and clusters:
#' Each tip is grouped with the nearest change above it, or with the root. A tip whose own edge and
#' whose parent's edge both change joins the group of its grandparent. Among tips with the trait, a
#' group with several hosts is a cluster; any other is one singleton, though all its tips count as
#' `singleton_isolates`. Without the trait, losses at a tip and groups of several tips under a loss
#' are revertants; a lone tip under an inner loss is not.
#'
#' phyloAMR differs in one case, which looks unintended. Where the grandparent's own edge also
#' changes, it keys the tip to the nearest higher ancestor whose edge does not change. `rules =
#' "phyloAMR"` does the same.
#'
#' @param x A [histories] object; or a fit, for its best history. For one trait of several, see
#'   [view_states()].
#' @param hosts Each tip's patient: a vector named by tip, or a table of tip names and hosts. By
#'   default, and where it is `NA`, a tip has a host of its own.
#' @param rules `"paper"` or `"phyloAMR"`.
#' @param present The state or states that mean that the trait is present. Of two states, it is by
#'   default the one not named like `0`, `FALSE`, `absent` or `susceptible`; failing that the
#'   second, with a message.
#' @return `count_events()` gives a data frame with a row for each `history`, and its `weight`. For
#'   a trait that is absent or present, the other columns are phyloAMR's. With more states they are
#'   `transitions`, the `introductions` into each state, and each change that occurs, as `"A -> B"`.
#'
#'   `classify_tips()` gives a row for each tip: its `call` in one history, the `group` that it
#'   shares with others there, named by a node, and over all histories `p_cluster`, `p_singleton`
#'   and `p_revertant`.
#'
#'   `introductions()` gives a row for each change in each history, and one for the root: the `node`
#'   below it, `from`, `to`, and its `size`, the number of tips that descend with no further change.
#' @seealso [summary.event_counts()]; for exact answers, [event_distribution()] and
#'   [transition_table()].
#' @inherit compute_joint_unc references
#' @examples
#' outbreak <- example_outbreak()
#' fit <- fit_markov(outbreak$phy, outbreak$data, trait = "phenotype")
#' hosts <- outbreak$data[c("isolate", "host")]
#' set.seed(1)
#' histories <- compute_joint_unc(fit)
#' summary(count_events(histories, hosts), by = find_axes(histories, k = 3))
#' head(classify_tips(histories, hosts))
#'
#' introductions(fit_markov(outbreak$phy, outbreak$data, trait = "ward"))
#' @export
count_events <- function(x, hosts = NULL, rules = "paper", present = NULL) {
  input <- event_input(x, present, hosts, rules)
  counts <- event_columns(input)
  best <- input
  best$histories <- only_best(input$histories)
  table <- new_table(c(
    list(history = seq_along(input$histories$weight), weight = input$histories$weight), counts
  ))
  structure(
    table, best = if (!is_over_rates(input$histories)) new_table(event_columns(best)),
    class = c("event_counts", "data.frame")
  )
}

histories_or_best <- function(x) {
  if (inherits(x, "histories")) check_histories(x) else find_best(check_fit(x, "x"))
}

# The fields that the bindings for events read.
event_input <- function(x, present, hosts = NULL, rules = "paper", need_binary = FALSE) {
  x <- histories_or_best(x)
  if (is_over_rates(x) && length(x$fit$error_slopes) > 0) {
    needs_fixed_rates("Drawing tips' true states under tip error")
  }
  list(
    histories = x, view = event_view(x$fit, present, need_binary),
    hosts = host_numbers(hosts, x$fit$phy), rules = check_choice(rules, c("paper", "phyloAMR")),
    seed = if (length(x$fit$error_slopes) > 0) draw_seed() else 0, .label = "Counting events"
  )
}

host_numbers <- function(hosts, phy) {
  numbers <- -seq_len(n_tips(phy))
  if (is.null(hosts)) {
    return(numbers)
  }
  table <- split_table(hosts, phy$tip.label, "hosts")
  if (length(table$columns) > 1) {
    abort(
      "data", "`hosts` must have one column besides the tip names, not ",
      listed(names(table$columns)), "."
    )
  }
  names <- trim(as_text(table$columns[[1]]))[match_tips(
    phy$tip.label, table$names, table$columns, "hosts"
  )]
  ifelse(is_unknown(names), numbers, match(names, names))
}

event_columns <- function(input) {
  labels <- input$view$labels
  k <- length(labels)
  edges <- matrix(call_rust_with(rs_transitions, input), 2 * k * k)
  if (input$view$binary) {
    return(binary_columns(edges, call_rust_with(rs_clusters, input)))
  }
  from <- rep(seq_len(k), each = k)
  to <- rep(seq_len(k), k)
  changes <- edges[which(from != to), , drop = FALSE]
  arrivals <- rowsum(changes, to[from != to])
  rownames(arrivals) <- paste("introductions", labels)
  rownames(changes) <- paste(labels[from], "->", labels[to])[from != to]
  occurring <- changes[rowSums(changes) > 0, , drop = FALSE]
  c(list(transitions = as.integer(colSums(changes))), matrix_table(t(rbind(arrivals, occurring))))
}

# The rows of `edges` are absent and present, from and to, for all edges and then for those to tips.
binary_columns <- function(edges, groups) {
  percent <- function(part, whole) round(100 * part / whole, 2)
  absent <- edges[1, ]
  gains <- edges[2, ]
  losses <- edges[3, ]
  present <- edges[4, ]
  total <- absent + gains + losses + present
  with_trait <- edges[6, ] + edges[8, ]
  without_trait <- edges[5, ] + edges[7, ]
  events <- groups$singletons + groups$clusters
  list(
    total_edges = total, transitions = gains + losses, gains = gains, gains_tip = edges[6, ],
    losses = losses, losses_tip = edges[7, ], continuations = absent + present,
    continuations_present = present, continuations_absent = absent,
    gain_frequency = percent(gains, absent + gains),
    loss_frequency = percent(losses, losses + present),
    continuation_present_frequency = percent(present, total),
    continuation_absent_frequency = percent(absent, total), present = with_trait,
    singletons = groups$singletons, singleton_isolates = groups$singleton_isolates,
    clusters = groups$clusters, cluster_isolates = groups$cluster_isolates,
    cluster_size_median = groups$median_size,
    cluster_size_mean = round(groups$cluster_isolates / pmax(groups$clusters, 1), 2),
    no_feature = without_trait, revertant_isolates = groups$revertant_isolates,
    revertant_clusters = groups$revertant_clusters, phylogenetic_events = events,
    feature_frequency = percent(with_trait, with_trait + without_trait),
    clustering_frequency = percent(groups$clusters, events)
  )
}

#' @rdname count_events
#' @param history The history whose calls to give. By default, the most probable in the set.
#' @export
classify_tips <- function(x, hosts = NULL, rules = "paper", present = NULL, history = NULL) {
  input <- event_input(x, present, hosts, rules, need_binary = TRUE)
  x <- input$histories
  found <- call_rust_with(rs_classify_tips, input, history = check_history(history, x))
  shares <- matrix(pmin(found$shares, 1), ncol = 3)
  new_table(list(
    node = seq_len(nrow(shares)), tip = x$fit$phy$tip.label,
    call = c("unknown", "absent", "revertant", "singleton", "cluster")[found$call],
    group = found$group, p_cluster = shares[, 3], p_singleton = shares[, 2],
    p_revertant = shares[, 1]
  ))
}

#' @rdname count_events
#' @export
introductions <- function(x) {
  x <- histories_or_best(x)
  view <- observed_view(x$fit)
  found <- call_rust(rs_introductions, histories = x, view = view, seed = draw_seed())
  history <- rep(seq_along(found$n), found$n)
  new_table(list(
    history = history, weight = x$weight[history], node = found$node,
    from = view$labels[found$from], to = view$labels[found$to], size = found$size
  ))
}
