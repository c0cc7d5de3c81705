# Tables of binary genotypes, as they arrive.

# Tips x genotypes of 1 for absent, 2 for present and 0 for unknown, with each column's `name` and
# whether it is `faulty`.
code_genotypes <- function(genotypes, phy) {
  if (is_string(genotypes)) {
    genotypes <- read_table_file(genotypes)
  }
  if (sum(colnames(genotypes) %in% phy$tip.label) > max(1, NCOL(genotypes) / 2 - 1)) {
    genotypes <- transposed_table(genotypes, phy$tip.label)
  }
  table <- split_table(genotypes, phy$tip.label, "genotypes")
  usable <- vapply(table$columns, is.atomic, NA)
  rows <- match_tips(phy$tip.label, table$names, table$columns[usable], "genotypes")
  check_memory(10 * length(rows) * length(usable), "The table of genotypes")
  cells <- vapply(table$columns, code_genotype, rows, rows, USE.NAMES = FALSE)
  dim(cells) <- c(length(rows), length(usable))
  faulty <- is.na(colSums(cells))
  cells[, faulty] <- 0L
  list(cells = cells, name = names(table$columns), faulty = faulty)
}

transposed_table <- function(table, tip_labels) {
  if (is.data.frame(table)) {
    table <- as.data.frame(table)
    names <- if (names(table)[1] %in% tip_labels) rownames(table) else as_text(table[[1]])
    table <- as.matrix(if (names(table)[1] %in% tip_labels) table else table[-1])
    rownames(table) <- names
  }
  t(table)
}

# All NA if the column is not binary.
code_genotype <- function(column, rows) {
  if (!is.atomic(column)) {
    return(rep(NA_integer_, length(rows)))
  }
  column <- column[rows]
  if (is.numeric(column) || is.logical(column)) {
    return(match(column, c(NA, 0, 1)) - 1L)
  }
  distinct <- unique(column)
  text <- tolower(trim(as.character(distinct)))
  # A table with gaps can come with its zeros and ones written as "0.0" and "1.0".
  digit <- match(suppressWarnings(as.numeric(text)), 0:1) - 1L
  text[!is.na(digit)] <- digit[!is.na(digit)]
  states <- unique(text[!is_unknown(text)])
  absent <- states %in% absent_names
  binary <- length(states) < 2 ||
    (length(states) == 2 && sum(absent) == 1 && !any(grepl("^([2-9]|[0-9]{2})", states)))
  codes <- c(2L - absent, 0L)[match(text, states, nomatch = length(states) + 1L)]
  if (binary) codes[match(column, distinct)] else rep(NA_integer_, length(rows))
}
