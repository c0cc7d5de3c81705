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
  names <- paste0("'", gsub("'", "''", enc2utf8(tree$tip.label), fixed = TRUE), "'")
  rooted <- !all(is.na(tree$nodes$height)) || sum(tree$edge == n_tips(tree) + 1L) == 2
  lines <- c(
    "#NEXUS",
    "",
    "Begin taxa;",
    paste0("\tDimensions ntax=", length(names), ";"),
    "\tTaxlabels",
    paste0("\t\t", names),
    "\t\t;",
    "End;",
    "",
    "Begin trees;",
    "\tTranslate",
    paste0("\t\t", seq_along(names), " ", names, c(rep(",", length(names) - 1), "")),
    "\t\t;",
    paste0(
      "tree TREE1 = ", if (rooted) "[&R] " else "[&U] ", newick_text(tree, node_comments(tree)), ";"
    ),
    "End;"
  )
  cannot_write <- function(condition) {
    abort("file", "Cannot write ", quoted(file), ": ", conditionMessage(condition))
  }
  tryCatch(writeLines(lines, file, useBytes = TRUE), warning = cannot_write)
  invisible(file)
}

exact_text <- function(x) sprintf("%.15g", x)

node_comments <- function(tree) {
  table <- tree$nodes
  entries <- list(ifelse(
    table$node > n_tips(tree), paste0(",posterior=", exact_text(table$support)), ""
  ))
  for (name in names(table)[paste0(names(table), "_median") %in% names(table)]) {
    part <- function(suffix) exact_text(table[[paste0(name, suffix)]])
    text <- paste0(
      ",", name, "=", part(""), ",", name, "_median=", part("_median"), ",", name, "_",
      format_percent(tree$level), "_HPD={", part("_lower"), ",", part("_upper"), "}"
    )
    entries <- c(entries, list(ifelse(is.na(table[[name]]), "", text)))
  }
  for (own in split(tree$categories, tree$categories$annotation)) {
    name <- own$annotation[1]
    values <- paste0("\"", gsub("\"", "\"\"", own$value, fixed = TRUE), "\"")
    set <- function(text) vapply(split(text, own$node), paste, "", collapse = ",")
    first <- !duplicated(own$node)
    text <- paste0(
      ",", name, "=", values[first], ",", name, ".prob=", exact_text(own$probability[first]), ",",
      name, ".set={", set(values), "},", name, ".set.prob={", set(exact_text(own$probability)), "}"
    )
    entries <- c(entries, list(replace(character(nrow(table)), own$node[first], text)))
  }
  text <- do.call(paste0, entries)
  ifelse(nzchar(text), paste0("[&", substring(text, 2, .Machine$integer.max), "]"), "")
}

# Tips are written as their numbers. Each node closes after the last tip of its clade, the deepest
# first.
newick_text <- function(tree, comments) {
  drawing <- summary_drawing(tree)
  tips <- seq_len(n_tips(tree))
  lengths <- character(length(comments))
  if (!is.null(tree$edge.length)) {
    lengths[tree$edge[, 2]] <- paste0(":", exact_text(tree$edge.length))
  }
  row <- drawing$first_row[tips]
  opening <- paste0(
    ifelse(row > 1, ",", ""), strrep("(", tabulate(drawing$first_row[-tips], length(tips))[row]),
    tips
  )
  text <- paste0(c(opening, rep(")", tree$Nnode)), comments, lengths)
  paste(text[order(drawing$first_row + drawing$n_tips, -drawing$level)], collapse = "")
}
