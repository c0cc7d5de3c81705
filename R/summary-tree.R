#' One tree that summarises a sample
#'
#' @section Methods:
#' * `"map"`: the most probable tree of the `ccd`'s model. CCD0's has the highest product of clade
#'   frequencies of all trees, and varies least between runs.
#' * `"hipstr"`: the same among observed splits only (Baele et al. 2024). `"mrhipstr"` first keeps
#'   every clade that over half the trees have.
#' * `"mcc"`: the first sampled tree with the highest product.
#' * `"greedy"`: clades by falling frequency, each kept if it fits those before. `"majority"` stops
#'   at a half.
#'
#' @section Heights:
#' A node's height is its tree's greatest distance from the root, less its own. `"ca"` takes the
#' mean height of the common ancestor of the node's taxa over all trees, and never gives a negative
#' branch. `"mean"` and `"median"` take the trees that have the clade, and can. An interval comes
#' from the same values as its height. Unrooted trees get their lengths in the same way, from the
#' taxon that sorts first, and no heights.
#'
#' @param x A `ccd`, from [ccd()]. For the methods, a summary tree.
#' @param method See below; or a tree of your own, or its path, to annotate. Its node numbers are
#'   kept.
#' @param heights `"ca"`, `"mean"`, `"median"`, or with your own tree `"keep"`.
#' @param level The probability within each highest posterior density interval.
#' @param row.names,optional,... Not used.
#' @return A `phylo` with its `log_probability` (`NA` if it is not resolved) and
#'   `log_clade_credibility`, and:
#'   * `nodes`, which `as.data.frame()` gives: each `node`, its `parent`, `label`, `support` and
#'     `height`, with `height_median`, `height_lower` and `height_upper`. Each numeric annotation
#'     has those four columns too, starting with its mean, over the trees with the clade. Each
#'     category has its commonest value, and that value's `_probability`.
#'   * `categories`: the `probability` of every `value` of each such `annotation` at each `node`.
#' @references Baele, G., Carvalho, L. M., Brusselmans, M., Dudas, G., Ji, X., McCrone, J. T.,
#'   Lemey, P., Suchard, M. A. and Rambaut, A. (2024), on HIPSTR. \doi{10.1101/2024.12.08.627395}
#' @seealso [plot.summary_tree()], [write_annotated_tree()]
#' @examples
#' trees <- ccd(system.file("extdata", "outbreak.trees.gz", package = "jointasr"))
#' tree <- summary_tree(trees)
#' tail(as.data.frame(tree))
#' c(tree$log_clade_credibility, summary_tree(trees, "mcc")$log_clade_credibility)
#' @export
summary_tree <- function(x, method = "map", heights = "ca", level = 0.95) {
  sample <- check_ccd(x)$sample
  methods <- c("map", "hipstr", "mrhipstr", "mcc", "greedy", "majority")
  is_target <- inherits(method, "phylo") ||
    (is_string(method) && !method %in% methods && file.exists(method))
  check_choice(heights, c("ca", "mean", "median", if (is_target) "keep"))
  phy <- if (is_target) {
    check_phylo(method, need_lengths = FALSE)
  } else {
    summary_topology(x, check_choice(method, methods))
  }
  target <- label_taxa(replace(phy, "edge.length", list(NULL)), sample$taxa)
  found <- call_rust(
    rs_annotate, sample = sample, target = target, by_ancestor = heights %in% c("ca", "keep"),
    level = check_number(level, 0, 1), .label = "Summarising nodes"
  )
  centre <- if (heights == "median") "median" else "mean"
  if (heights != "keep") {
    lengths <- (found$above[[centre]] - found$height[[centre]])[phy$edge[, 2]]
    phy$edge.length <- if (!anyNA(lengths)) {
      if (heights == "ca") pmax(lengths, 0) else lengths
    }
  }
  phy$log_clade_credibility <- found$log_clade_credibility
  phy$log_probability <- if (identical(method, "map")) {
    x$best$log_probability
  } else {
    summary_probability(x, phy, found$is_resolved)
  }
  phy[c("nodes", "categories")] <- annotation_tables(phy, found, sample, centre)
  phy$level <- level
  new_result(phy, c("summary_tree", "phylo"))
}

summary_topology <- function(x, method) {
  if (method == "map") {
    if (is.null(x$best)) {
      check_resolved(x$sample, "The sample's clades make no resolved tree. A best tree")
    }
    return(sample_phylo(x$best$tree, x$sample))
  }
  if (method %in% c("hipstr", "mrhipstr", "mcc")) {
    check_resolved(x$sample, quoted(method))
  }
  found <- call_rust(
    rs_summary_topology, sample = x$sample, method = method, .label = "Building the tree"
  )
  phy <- sample_phylo(found$tree, x$sample)
  if (method == "mcc") {
    phy$sample_index <- found$place
  }
  phy
}

summary_probability <- function(x, phy, is_resolved) {
  if (!is_resolved || is.null(x$best)) {
    return(NA_real_)
  }
  if (x$model == "CCD0") {
    min(0, phy$log_clade_credibility - x$log_z)
  } else {
    tree_probability(x, replace(phy, "edge.length", list(NULL)))
  }
}

spread_columns <- function(spread, name, centre = "mean") {
  columns <- lapply(spread[c(centre, "median", "lower", "upper")], function(x) {
    replace(x, is.nan(x), NA)
  })
  stats::setNames(columns, paste0(name, c("", "_median", "_lower", "_upper")))
}

annotation_tables <- function(phy, found, sample, centre) {
  nodes <- seq_along(found$support)
  if (!sample$rooted) {
    found$height <- lapply(found$height, `*`, NA)
  }
  columns <- c(
    list(
      node = nodes, parent = parent_nodes(phy), label = phy$tip.label[nodes],
      support = found$support
    ),
    spread_columns(found$height, "height", centre)
  )
  categories <- list(
    node = integer(), annotation = character(), value = character(), probability = numeric()
  )
  for (i in seq_along(sample$columns)) {
    column <- sample$columns[[i]]
    values <- found$columns[[i]]
    name <- utils::tail(
      make.unique(c(
        names(columns), paste0(column$key, if (column$component > 0) column$component)
      )),
      1
    )
    if (length(column$levels) == 0) {
      columns <- c(columns, spread_columns(values, name))
      next
    }
    ranked <- order(values$node, -values$share)
    own <- list(
      values$node[ranked], rep(name, length(ranked)), column$levels[values$level[ranked]],
      values$share[ranked]
    )
    categories <- Map(c, categories, own)
    columns[paste0(name, c("", "_probability"))] <- lapply(own[3:4], `[`, match(nodes, own[[1]]))
  }
  list(new_table(columns), new_table(categories))
}

check_summary_tree <- function(x, name = deparse(substitute(x))) {
  check_result(x, "summary_tree", "summary_tree()", name)
  check_tree_size(x)
  if (!identical(x$nodes$parent, parent_nodes(x))) {
    abort(
      "damaged", "The tree's nodes have changed since it was annotated. Annotate it again with ",
      "summary_tree(x, method = tree), or plot it with ape::plot.phylo()."
    )
  }
  x
}

#' @rdname summary_tree
#' @export
as.data.frame.summary_tree <- function(x, row.names = NULL, optional = FALSE, ...) {
  check_summary_tree(x)$nodes
}

#' @rdname summary_tree
#' @export
print.summary_tree <- function(x, ...) {
  support <- x$nodes$support[-seq_len(n_tips(x) + 1)]
  say(
    "A summary tree of ", counted(n_tips(x), "taxon", "taxa"), ": ", listed(x$tip.label, 3, FALSE),
    "."
  )
  say(
    "Of its ", counted(length(support), "clade"), ", ", big(sum(support > 0.5)),
    " have over 50% support, and ", big(sum(support >= 0.95)), " have 95%."
  )
  say(
    "Log clade credibility ", sprintf("%.4f", x$log_clade_credibility), "; log probability ",
    sprintf("%.4f", x$log_probability), "."
  )
  say("Columns of `$nodes`: ", listed(names(x$nodes), 12, FALSE), ".")
  invisible(x)
}
