#' Reconstruct a trait over a posterior of trees
#'
#' Fits and reconstructs the trait on every tree of a sample, exactly, and reports by the clades of
#' a summary tree. Trees are unpacked a few at a time, and go in chunks through
#' [future::plan()][map_replicates] if there is one.
#'
#' @param trees Paths of tree files, a `multiPhylo` or a `ccd`, as for [ccd()]. They must be rooted,
#'   with lengths.
#' @param data,... The trait, and the model: see [fit_markov()]. Nodes cannot be fixed.
#' @param rates `"per_tree"`, or `"shared"` for the rates with the greatest mean log-likelihood over
#'   the trees; with `weights = "likelihood"`, the greatest mean likelihood.
#' @param weights `"equal"`; or `"likelihood"`, which lets the trait inform the tree, and may leave
#'   few trees that count.
#' @param burnin As for [ccd()].
#' @param tree The tree to report on: a `method` of [summary_tree()], or your own. By default the
#'   best tree, or with polytomies the majority consensus.
#' @param ancestors A list of sets of tip names, whose common ancestors to report on too.
#' @param present As for [count_events()].
#' @param x,object The result.
#' @param colors,tip_labels,doubt As for [plot.markov_fit()].
#' @param row.names,optional Not used.
#' @return A `tree_reconstruction`, a list with:
#'   * `tree`, the summary tree, and `fit`, the fit on it.
#'   * `nodes`, which `as.data.frame()` gives: for each internal `node`, its `support`; each state's
#'     probability `p_<state>` given that the clade exists; and `ancestor_<state>` at the common
#'     ancestor of its tips, over all trees. The doubt there, the chance that two draws differ, is
#'     split into `doubt_states`, which is left within a tree, and `doubt_tree`, which comes from
#'     not knowing the tree.
#'   * `ancestors`: the same for each set.
#'   * `events`: the `probability` of each number `n` of `"gains"` and `"losses"`, over trees and
#'     histories; with more states, of `"changes"`. `summary()` gives their means and 95% intervals,
#'     and the `tree_share` of their variance.
#'   * `trees`: each tree's `loglik`, `weight` and parameters; and `effective_trees`, the effective
#'     sample size.
#' @examples
#' path <- system.file("extdata", "outbreak.trees.gz", package = "jointasr")
#' outbreak <- example_outbreak()
#' result <- reconstruct_across_trees(
#'   path, outbreak$data,
#'   trait = "phenotype", ancestors = list(pair = c("iso010", "iso020"))
#' )
#' result
#' plot(result)
#' @order 1
#' @export
reconstruct_across_trees <- function(
  trees, data, ..., rates = "per_tree", weights = "equal", burnin = 0.1, tree = NULL,
  ancestors = list(), present = NULL
) {
  check_choice(rates, c("per_tree", "shared"))
  by_likelihood <- check_choice(weights, c("equal", "likelihood")) == "likelihood"
  x <- if (inherits(trees, "ccd")) {
    check_ccd(trees)
  } else {
    ccd(trees, burnin = burnin, annotations = FALSE)
  }
  if (!x$rooted) {
    abort(
      "tree",
      "Ancestors need rooted trees. Root them, or take them as they are written with ccd(rooted ",
      "= TRUE)."
    )
  }
  tree <- summary_tree(x, tree %||% if (length(x$sample$polytomy) > 0) "majority" else "map")
  fit <- without_fit_warnings(fit_markov(tree_over_taxa(tree, x$taxa), data, ...), quiet = FALSE)
  if (length(fit$evidence$fixed_node) > 0) {
    abort("argument", "`fixed_nodes` needs one tree, since node numbers differ among trees.")
  }
  view <- event_view(fit, present)
  groups <- seq_along(view$labels)
  input <- list(
    fit = without_tip_error(fit),
    model = model_input(fit),
    search = search_input(fit),
    view = view,
    target = label_taxa(tree, x$taxa),
    by_likelihood = by_likelihood,
    ancestors = lapply(
      if (length(ancestors) > 0) find_taxa(ancestors, x$taxa, "ancestors"),
      function(set) list(taxa = set)
    ),
    events = if (view$binary) {
      list(gains = list(from = 1L, to = 2L), losses = list(from = 2L, to = 1L))
    } else {
      list(changes = list(from = groups, to = groups))
    }
  )
  if (rates == "shared" && n_free(fit) > 0) {
    input$search$lower <- input$search$upper <- shared_parameters(x$sample, input)
  }
  new_tree_reconstruction(
    over_trees(x$sample, across_chunk, input), input, tree, fit, names(ancestors), rates
  )
}

# The summary tree as a plain phylo whose tip i is taxon i.
tree_over_taxa <- function(tree, taxa) {
  taxon <- label_taxa(tree, taxa)$taxon[seq_len(n_tips(tree))]
  if (length(taxon) < length(taxa)) {
    abort("tree", "Write the sampled ancestors of `tree` as tips of length zero.")
  }
  edge <- tree$edge
  edge[edge <= length(taxa)] <- taxon[edge[edge <= length(taxa)]]
  replace(new_phylo(edge, tree$edge.length %||% NA, taxa), "root.edge", 0)
}

# The chunks depend on the sample alone, so that sums do not depend on the workers.
over_trees <- function(sample, work, input) {
  piece <- function(numbers) {
    list(sample = sample_slice(sample, min(numbers), max(numbers)), first = min(numbers))
  }
  map_chunks(
    chunk_numbers(sample$n_trees, min(64, ceiling(sample$n_trees / 32))), piece, work, input,
    "trees"
  )
}

across_chunk <- function(piece, input) {
  call_rust_with(rs_across, c(piece, input), .label = "Reconstructing on each tree")
}

tree_weights <- function(loglik, by_likelihood) {
  if (by_likelihood) exp(loglik - log_sum_exp(loglik)) else rep(1 / length(loglik), length(loglik))
}

new_tree_reconstruction <- function(chunks, input, tree, fit, ancestor_names, rates) {
  joined <- function(name) unlist(lapply(chunks, `[[`, name))
  weight <- tree_weights(joined("loglik"), input$by_likelihood)
  scales <- exp(
    joined("log_scale") -
      if (input$by_likelihood) log_sum_exp(joined("loglik")) else log(length(weight))
  )
  total <- function(name) {
    t(matrix(
      Reduce(`+`, Map(`*`, lapply(chunks, `[[`, name), scales)), 1 + length(input$view$labels)
    ))
  }
  table <- clade_state_table(total("with_clade"), total("at_ancestor"), input$view$labels)
  inner <- seq_len(tree$Nnode)
  parameters <- matrix(
    joined("parameters"), length(weight), byrow = TRUE, dimnames = list(NULL, names(fit$parameters))
  )
  laws <- lapply(seq_along(input$events), function(event) {
    mix_laws(do.call(c, lapply(chunks, function(own) own$laws[[event]])), weight)
  })
  if (!all(joined("converged"))) {
    warn("The fit did not converge on ", counted(sum(!joined("converged")), "tree"), ".")
  }
  if (any(joined("has_conflicts"))) {
    inform(
      "Tips disagree at distance zero in ", counted(sum(joined("has_conflicts")), "tree"),
      ": see `min_branch_length` in fit_markov()."
    )
  }
  fields <- list(
    tree = tree,
    fit = fit,
    view = input$view,
    rates = rates,
    nodes = new_table(c(list(node = inner_nodes(tree)), lapply(table, `[`, inner))),
    ancestors = new_table(c(
      list(ancestor = ancestor_names %||% as.character(seq_along(input$ancestors))),
      lapply(table, `[`, -inner)
    )),
    events = do.call(
      rbind,
      Map(
        function(event, law) data.frame(event, law$table), names(input$events), laws,
        USE.NAMES = FALSE
      )
    ),
    tree_share = stats::setNames(vapply(laws, `[[`, 0, "tree_share"), names(input$events)),
    trees = new_table(c(
      list(tree = seq_along(weight), loglik = joined("loglik"), weight = weight),
      matrix_table(parameters)
    )),
    effective_trees = 1 / sum(weight^2)
  )
  if (fields$effective_trees < min(10, length(weight) / 2)) {
    warn(
      "Weighed by the likelihood, the ", length(weight), " trees count as only ",
      format_number(fields$effective_trees), "."
    )
  }
  new_result(fields, "tree_reconstruction")
}

# The first column of each sum is the weight with the clade, and the sum of squared probabilities.
clade_state_table <- function(with_clade, at_ancestor, labels) {
  support <- with_clade[, 1]
  given <- with_clade[, -1, drop = FALSE] / replace(support, support == 0, NA)
  overall <- at_ancestor[, -1, drop = FALSE]
  colnames(given) <- paste0("p_", labels)
  colnames(overall) <- paste0("ancestor_", labels)
  doubts <- list(
    doubt_states = pmax(0, 1 - at_ancestor[, 1]),
    doubt_tree = pmax(0, at_ancestor[, 1] - rowSums(overall^2))
  )
  c(list(support = pmin(support, 1)), matrix_table(given), matrix_table(overall), doubts)
}

# The mixture of the trees' laws, and the share of its variance that lies between them.
mix_laws <- function(laws, weight) {
  probabilities <- lapply(laws, `[[`, "probability")
  tree <- rep(seq_along(laws), lengths(probabilities))
  n <- sequence(lengths(probabilities), vapply(laws, `[[`, 0L, "first"))
  probability <- unlist(probabilities)
  means <- as.vector(rowsum(n * probability, tree))
  mean <- sum(weight * means)
  variance <- sum(weight[tree] * probability * (n - mean)^2)
  list(
    table = data.frame(
      n = sort(unique(n)), probability = as.vector(rowsum(weight[tree] * probability, n))
    ),
    tree_share = if (variance > 1e-12) sum(weight * (means - mean)^2) / variance else 0
  )
}
