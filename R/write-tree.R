#' Write a summary tree for FigTree
#'
#' Writes NEXUS in UTF-8 as TreeAnnotator does: each node has its `posterior`, `height`,
#' `height_median` and `height_95%_HPD`, the same for each numeric annotation, and `.prob`, `.set`
#' and `.set.prob` for each category. Names are quoted, so that any name comes back unchanged.
#'
#' @param tree The result of [summary_tree()].
#' @param file The path to write.
#' @return `file`, invisibly.
#' @examples
#' tree <- summary_tree(ccd(system.file("extdata", "outbreak.trees.gz", package = "jointasr")))
#' path <- write_annotated_tree(tree, tempfile(fileext = ".tree"))
#' substr(tail(readLines(path), 2), 1, 200)
#' @export
write_annotated_tree <- function(tree, file) {
  check_summary_tree(tree)
  if (!is_string(file)) {
    refuse("file", "a path", file)
  }
  table <- tree$nodes
  numeric_annotation <- function(key) {
    parts <- lapply(table[paste0(key, c("", "_median", "_lower", "_upper"))], as.double)
    c(list(key = enc2utf8(key)), stats::setNames(parts, c("centre", "median", "lower", "upper")))
  }
  category <- function(rows) {
    rows <- rows[order(rows$node), ]
    list(
      key = enc2utf8(rows$annotation[1]), node = rows$node, value = enc2utf8(rows$value),
      probability = rows$probability
    )
  }
  call_rust(
    rs_write_tree,
    path = enc2utf8(path.expand(file)),
    phy = list(
      edge = tree$edge, edge.length = numeric(nrow(tree$edge)), tip.label = enc2utf8(tree$tip.label)
    ),
    length = replace(rep(NA_real_, nrow(table)), tree$edge[, 2], tree$edge.length %||% NA),
    rooted = !all(is.na(table$height)) || sum(tree$edge == n_tips(tree) + 1L) == 2,
    support = table$support,
    level = format_percent(tree$level),
    numbers = lapply(
      names(table)[paste0(names(table), "_median") %in% names(table)], numeric_annotation
    ),
    categories = lapply(split(tree$categories, tree$categories$annotation), category),
    .label = "Writing the tree"
  )
  invisible(file)
}
