#' The parts of a tree that are in doubt
#'
#' On a large tree no single history is probable, because doubts in many separate places multiply.
#' This finds each connected group of doubtful nodes, and lists its competing scenarios. A
#' scenario's probability is exact, and sums over whatever happened elsewhere.
#'
#' @inheritParams plot.markov_fit
#' @inheritParams marginal_states
#' @param doubt A node is in doubt if no state has more than `1 - doubt`.
#' @param n_scenarios The most scenarios to list for a region.
#' @param x,object The result of `uncertain_regions()`.
#' @param n How many regions to print or to mark.
#' @param region A region whose scenarios to draw side by side. By default, the whole tree is drawn
#'   with its regions marked.
#' @param row.names,optional,... Not used.
#' @return An `uncertain_regions` object. Its tables, with the most doubtful region first, are:
#'   * `regions`, which `summary()` gives: each `region`'s top `node`, `n_nodes`, its `doubt` (the
#'     expected number of nodes not in their most probable state), the probability of its `best`
#'     scenario, and the probability `covered` by those listed;
#'   * `scenarios`: each `region` and `scenario`, with its `probability` and `log_probability`;
#'   * `states`, which `as.data.frame()` gives: each `region`, `scenario` and `node`, with its
#'     `state` and the scenario's `probability`.
#' @examples
#' outbreak <- example_outbreak()
#' fit <- fit_markov(outbreak$phy, outbreak$data, trait = "phenotype")
#' regions <- uncertain_regions(fit)
#' regions
#' plot(regions, region = 1)
#' @export
uncertain_regions <- function(fit, doubt = 0.05, n_scenarios = 5) {
  fit <- without_view(check_fit(fit))
  found <- call_rust(
    rs_regions, fit = fit, doubt = check_number(doubt, 1e-12, 1),
    n_scenarios = check_count(n_scenarios, upper = 1e6), .label = "Listing scenarios"
  )
  first_node <- cumsum(found$n_nodes) - found$n_nodes + 1L
  region <- rep(seq_along(found$n_nodes), found$n_scenarios)
  scenario <- sequence(found$n_scenarios)
  probability <- exp(found$log_probability)
  row <- rep(seq_along(region), found$n_nodes[region])
  tables <- list(
    regions = list(
      region = seq_along(first_node), node = found$nodes[first_node], n_nodes = found$n_nodes,
      doubt = found$doubt, best = probability[scenario == 1],
      covered = as.vector(rowsum(probability, region))
    ),
    scenarios = list(
      region = region, scenario = scenario, probability = probability,
      log_probability = found$log_probability
    ),
    states = list(
      region = region[row], scenario = scenario[row],
      node = found$nodes[sequence(found$n_nodes[region], first_node[region])],
      state = fit$states[found$states], probability = probability[row]
    )
  )
  new_result(c(lapply(tables, new_table), list(doubt = doubt, fit = fit)), "uncertain_regions")
}

check_regions <- function(x) check_result(x, "uncertain_regions", "uncertain_regions()", "x")

#' @rdname uncertain_regions
#' @export
summary.uncertain_regions <- function(object, ...) check_regions(object)$regions

#' @rdname uncertain_regions
#' @export
as.data.frame.uncertain_regions <- function(x, row.names = NULL, optional = FALSE, ...) {
  check_regions(x)$states
}

#' @rdname uncertain_regions
#' @export
print.uncertain_regions <- function(x, n = 5, ...) {
  regions <- summary(x)
  say(
    counted(nrow(regions), "region"), " in doubt, with ", big(sum(regions$n_nodes)), " of ",
    counted(x$fit$phy$Nnode, "internal node"), ". Elsewhere one state has over ",
    format_percent(1 - x$doubt), "."
  )
  shown <- seq_len(min(check_count(n, 0), nrow(regions)))
  places <- describe_nodes(tree_drawing(x$fit$phy), regions$node[shown])
  for (region in shown) {
    say(
      "\nRegion ", region, ": ", counted(regions$n_nodes[region], "node"), " from node ",
      regions$node[region], ", ", places[region]
    )
    rows <- which(x$states$region == region)
    nodes <- x$states$node[rows[seq_len(regions$n_nodes[region])]]
    states <- matrix(x$states$state[rows], length(nodes))
    text <- vapply(
      seq_len(ncol(states)),
      function(i) describe_scenario(nodes, states[, i], if (i > 1) states[, 1]), ""
    )
    probability <- format_from_log(x$scenarios$log_probability[x$scenarios$region == region])
    say(paste0("  ", format(probability), "  ", text, collapse = "\n"))
  }
  if (nrow(regions) > n) {
    say("\n... and ", counted(nrow(regions) - n, "more region"), ": see summary().")
  }
  invisible(x)
}

describe_scenario <- function(nodes, states, first = NULL) {
  if (all(states == states[1])) {
    return(if (length(nodes) == 1) states else paste("all", states[1]))
  }
  shown <- if (is.null(first)) rep(TRUE, length(nodes)) else states != first
  groups <- split(nodes[shown], factor(states[shown], unique(states[shown])))
  text <- paste(names(groups), "at", vapply(groups, listed, "", most = 4, quote = FALSE))
  paste0(
    if (!is.null(first)) "as the first, but ", paste(utils::head(text, 4), collapse = "; "),
    if (length(text) > 4) "; ..."
  )
}

#' @rdname uncertain_regions
#' @export
plot.uncertain_regions <- function(x, region = NULL, n = 12, colors = NULL, ...) {
  regions <- summary(x)
  fit <- x$fit
  colours <- state_colours(fit$states, colors)
  drawing <- tree_drawing(fit$phy)
  if (!is.null(region)) {
    draw_scenarios(x, check_count(region, upper = nrow(regions)), drawing, colours)
    return(invisible(x))
  }
  legend <- plan_legend(fit$states, colours)
  graphics::par(mar = c(legend$lines + 1.2, 0.6, 2.6, 9))
  draw_history(drawing, find_best(fit), colours, tip_labels = FALSE)
  shown <- utils::head(regions, check_count(n, 0))
  doubtful <- x$states$node[x$states$scenario == 1 & x$states$region %in% shown$region]
  graphics::points(drawing$x[doubtful], drawing$y[doubtful], pch = 21, bg = "white", cex = 0.6)
  shown <- shown[order(drawing$y[shown$node]), ]
  labels <- paste0(
    shown$region, ": ", shown$n_nodes, ifelse(shown$n_nodes == 1, " node", " nodes"), ", best ",
    format_number(shown$best, 2), recycle0 = TRUE
  )
  if (nrow(shown) > 0) {
    graphics::text(
      graphics::par("usr")[2], draw_leaders(drawing, shown$node), labels, pos = 4, cex = 0.8,
      xpd = NA
    )
  }
  draw_heading(
    "Regions in doubt",
    paste("The", nrow(shown), "most doubtful of", big(nrow(regions)), "on the best history")
  )
  draw_scale()
  draw_legend(legend)
  invisible(x)
}

draw_scenarios <- function(x, region, drawing, colours) {
  fit <- x$fit
  scenarios <- utils::head(x$scenarios[x$scenarios$region == region, ], 8)
  rows <- x$states[x$states$region == region, ]
  states <- all_states(find_best(fit))
  legend <- plan_legend(fit$states, colours, graphics::par("din")[1])
  former <- graphics::par(
    mfrow = c(1, nrow(scenarios)), mar = c(0.5, 0.6, 2.6, 0.6), oma = c(legend$lines, 0, 0, 0),
    cex = 0.85
  )
  on.exit(graphics::par(former))
  for (scenario in scenarios$scenario) {
    own <- rows[rows$scenario == scenario, ]
    states[own$node] <- match(own$state, fit$states)
    nodes <- draw_tree(drawing, colours[states], own$node[1])
    draw_tip_points(
      drawing, nodes, replace(colours[states], which(is.na(reported_states(fit))), NA)
    )
    graphics::points(
      drawing$x[own$node], drawing$y[own$node], pch = 21, bg = colours[states[own$node]], cex = 1.2,
      xpd = NA
    )
    draw_heading(
      paste("Scenario", scenario),
      paste("Probability", format_from_log(scenarios$log_probability[scenario]))
    )
  }
  draw_legend(legend, "ndc")
}
