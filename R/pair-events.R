#' Phenotype against genotype, over the uncertainty of both
#'
#' Compares every history of a phenotype with every history of each genotype, weighing a pair by
#' both weights, and keeps the distributions (Figure 4 of Boyko et al. 2025). The two traits are
#' taken as reconstructed apart; to model them together, see [test_correlation()].
#'
#' @section Statistics:
#' `synchronous_events()` counts edges:
#' * `gains` and `losses`, on which both traits are gained, or both lost;
#' * `discordant`, on which one is gained and the other lost;
#' * `genotype_share`: `gains` as a share of the genotype's gains;
#' * `phenotype_share`: `gains` as a share of the phenotype's.
#'
#' With several genotypes, `"(any)"` stands for a gain of at least one. Its combinations of
#' histories are too many to list, so 500 or more are drawn; its expectation is exact.
#'
#' `downstream_events()` looks at the stretches that carry the phenotype: connected edges that have
#' it at both ends, from a gain or from the root. It gives the genotype's `gains` and `losses`
#' within them, and the share of `stretches_with_gain` and of `stretches_with_change`.
#'
#' A share of nothing is `NA`, and is left out of summaries. Time grows with the number of pairs.
#'
#' @param x The phenotype's [histories]; or its fit, from which 1,000 are drawn. For the methods, a
#'   result.
#' @param y The same for one genotype, or a named list of them, on the same tree.
#' @param by An `axes` object made from `x`, or a group for each of its histories.
#' @param present,genotype_present The states that mean present, as in [count_events()].
#' @param object,level A result, and the probability within the central interval.
#' @param statistics,genotypes What to draw. By default, Figure 4's three panels for the 12
#'   genotypes with the most events.
#' @param row.names,optional,... Not used.
#' @return A `pair_events` object. `as.data.frame()` gives the `probability` of each `value` by
#'   `genotype`, `group` and `statistic`. `summary()` gives their `mean`, `median`, `min`, `max`,
#'   `lower` and `upper`, and for counts the exact `expected` value over all histories: overall, and
#'   for each exact axis. That needs fixed rates, and is `NA` over a sample of them.
#' @inherit compute_joint_unc references
#' @examples
#' outbreak <- example_outbreak()
#' draw <- function(trait) compute_joint_unc(fit_markov(outbreak$phy, outbreak$data, trait))
#' set.seed(1)
#' phenotype <- draw("phenotype")
#' genotypes <- sapply(c("porin", "plasmid", "compensator"), draw, simplify = FALSE)
#' together <- synchronous_events(phenotype, genotypes, by = find_axes(phenotype, k = 2))
#' together
#' plot(together)
#' downstream_events(phenotype, genotypes)
#' @order 1
#' @export
synchronous_events <- function(x, y, by = NULL, present = NULL, genotype_present = NULL) {
  pair_events("synchronous", x, y, by, present, genotype_present)
}

#' @rdname synchronous_events
#' @export
downstream_events <- function(x, y, by = NULL, present = NULL, genotype_present = NULL) {
  pair_events("downstream", x, y, by, present, genotype_present)
}

# In the order that Rust numbers them.
pair_statistics <- list(
  synchronous = c(
    gains = "Synchronous gains", losses = "Synchronous losses", discordant = "Discordant changes",
    genotype_share = "Share of genotype gains", phenotype_share = "Share of phenotype gains"
  ),
  downstream = c(
    gains = "Downstream gains", losses = "Downstream losses",
    stretches_with_gain = "Share of stretches with a gain",
    stretches_with_change = "Share of stretches with a change"
  )
)

pair_side <- function(x, present, name) {
  histories <- if (inherits(x, "histories")) {
    check_histories(x)
  } else {
    compute_joint_unc(if (inherits(x, "rate_sample")) x else check_fit(x, name))
  }
  event_input(histories, present, need_binary = TRUE)[c("histories", "view")]
}

pair_events <- function(kind, x, y, by, present, genotype_present) {
  phenotype <- pair_side(x, present, "x")
  x <- phenotype$histories
  if (is.object(y) || !is.list(y)) {
    y <- list(y)
  }
  if (length(y) == 0) {
    refuse("y", "histories of one genotype or more", y)
  }
  genotypes <- lapply(y, pair_side, genotype_present, "y")
  for (side in genotypes) {
    check_same_tree(x$fit$phy, side$histories$fit$phy, "`x` and `y`")
  }
  labels <- vapply(genotypes, function(side) trait_name(side$histories$fit), "")
  labels <- make.unique(ifelse(nzchar(names(y) %||% character(length(y))), names(y), labels))
  with_any <- kind == "synchronous" && length(y) > 1
  groups <- axis_groups(by, seq_along(x$weight))
  tally <- call_rust(
    rs_pairs, histories = x, view = phenotype$view, genotypes = genotypes,
    downstream = kind == "downstream",
    axis = if (is.null(by)) integer(length(x)) else as.integer(groups),
    n_any = if (with_any) min(1e4, max(500, 2e6 %/% length(x))) else 0, seed = draw_seed(),
    .label = "Comparing histories"
  )
  labels <- c(labels, if (with_any) "(any)")
  rules <- c(
    list("All histories" = NULL),
    if (inherits(by, "axes")) {
      stats::setNames(as.list(by$rules), paste("Axis", seq_along(by$rules), recycle0 = TRUE))
    }
  )
  fields <- list(
    distributions = pair_distributions(
      tally, labels, levels(groups), names(pair_statistics[[kind]])
    ),
    expected = pair_expectations(kind, phenotype, genotypes, labels, rules),
    kind = kind,
    phenotype = trait_name(x$fit),
    n_pairs = length(x) *
      sum(vapply(genotypes, function(side) as.double(length(side$histories)), 0))
  )
  new_result(fields, "pair_events")
}

pair_distributions <- function(tally, genotypes, groups, statistics) {
  rows <- rep(seq_along(tally$weight), 1 + (length(groups) > 0))
  group <- c(integer(length(tally$weight)), if (length(groups) > 0) tally$axis)
  value <- ifelse(tally$over > 0, tally$count / tally$over, NA)[rows]
  cell <- (tally$genotype[rows] * (length(groups) + 1) + group) * 8 + tally$statistic[rows]
  # "(any)" has gains only.
  sorted <- order(cell, value)
  sorted <- sorted[
    genotypes[tally$genotype[rows[sorted]]] != "(any)" |
      statistics[tally$statistic[rows[sorted]]] %in% c("gains", "phenotype_share")
  ]
  starts <- c(TRUE, diff(cell[sorted]) != 0 | diff(replace(value, is.na(value), -1)[sorted]) != 0)
  weight <- as.vector(rowsum(tally$weight[rows[sorted]], cumsum(starts)))
  first <- sorted[starts]
  new_table(list(
    genotype = genotypes[tally$genotype[rows[first]]],
    group = c("All histories", groups)[group[first] + 1],
    statistic = statistics[tally$statistic[rows[first]]], value = value[first],
    probability = weight / stats::ave(weight, cell[first], FUN = sum)
  ))
}

# Two traits that are reconstructed apart are independent, so expectations multiply edge by edge.
pair_expectations <- function(kind, phenotype, genotypes, labels, rules) {
  cells <- function(side, rule = NULL) {
    fit <- condition_on(side$histories$fit, rule)
    # Gains, losses, and edges that keep the trait.
    exact <- matrix(change_probabilities(fit, side$view, c(1L, 2L, 2L), c(2L, 1L, 2L)), 3)
    if (is_over_rates(side$histories)) exact * NA else exact
  }
  changes <- lapply(genotypes, cells)
  gains <- do.call(rbind, lapply(changes, function(x) x[1, ]))
  losses <- do.call(rbind, lapply(changes, function(x) x[2, ]))
  if (length(labels) > length(genotypes)) {
    gains <- rbind(gains, -expm1(colSums(log1p(-pmin(gains, 1)))))
    losses <- rbind(losses, NA)
  }
  tables <- lapply(rules, function(rule) {
    own <- cells(phenotype, rule)
    if (kind == "downstream") {
      return(cbind(gains %*% own[3, ], losses %*% own[3, ]))
    }
    cbind(gains %*% own[1, ], losses %*% own[2, ], gains %*% own[2, ] + losses %*% own[1, ])
  })
  statistics <- names(pair_statistics[[kind]])[seq_len(ncol(tables[[1]]))]
  table <- expand.grid(
    genotype = labels, statistic = statistics, group = names(rules), stringsAsFactors = FALSE,
    KEEP.OUT.ATTRS = FALSE
  )
  table$expected <- unlist(tables, use.names = FALSE)
  table
}
