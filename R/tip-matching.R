# Finds each tip's row in the user's data.

trim <- function(x) trimws(x, whitespace = "[\\h\\v]")

# ape keeps the quotes of a Newick name.
bare_name <- function(x) {
  x <- trim(x)
  is_quoted <- grepl("^(['\"]).*\\1$", x)
  x[is_quoted] <- gsub("''", "'", substr(x[is_quoted], 2, nchar(x[is_quoted]) - 1), fixed = TRUE)
  x
}

spaced_name <- function(x) chartr("_", " ", bare_name(x))

loose_name <- function(x) tolower(spaced_name(x))

# The row of each tip, or NA. `values` is a list of columns, for telling repeated rows from
# conflicting ones.
match_tips <- function(tip_labels, row_names, values, name = "data") {
  if (identical(unname(row_names), unname(tip_labels))) {
    return(seq_along(tip_labels))
  }
  tip <- match(row_names, tip_labels)
  if (anyNA(tip)) {
    tip <- match_loosely(tip, tip_labels, row_names)
  }
  rows <- rep(NA_integer_, length(tip_labels))
  matched <- which(!is.na(tip))
  rows[tip[matched]] <- matched
  if (length(matched) == 0) {
    abort(
      "data", "No name in `", name, "` matches a tip of the tree. Its names are ",
      listed(row_names, 3), "; the tips are ", listed(tip_labels, 3),
      ". The first column must hold the tip names."
    )
  }
  check_repeats(matched, rows[tip[matched]], row_names, values, name)
  extra <- row_names[is.na(tip) & !is.na(row_names) & row_names != ""]
  if (length(extra) > 0) {
    inform(
      "Ignoring ", counted(length(extra), "row"), " of `", name, "` with no tip in the tree: ",
      listed(extra), "."
    )
  }
  if (anyNA(rows)) {
    warn(
      counted(sum(is.na(rows)), "tip has", "tips have"), " no row in `", name,
      "`, and will count as unknown: ", listed(tip_labels[is.na(rows)]), "."
    )
  }
  rows
}

# Matches rows that are left to tips that are left, where only one tip fits.
match_loosely <- function(tip, tip_labels, row_names) {
  rules <- list(
    list(key = bare_name), list(key = spaced_name, note = "Underscores were matched to spaces in "),
    list(key = loose_name, note = "Names were matched ignoring case for ")
  )
  for (rule in rules) {
    free <- which(tabulate(tip, length(tip_labels)) == 0)
    open <- which(is.na(tip))
    if (length(free) == 0 || length(open) == 0) {
      break
    }
    keys <- rule$key(tip_labels[free])
    tip[open] <- free[match(
      rule$key(row_names[open]), keys, incomparables = keys[duplicated(keys)]
    )]
    found <- open[!is.na(tip[open])]
    if (length(found) > 0 && !is.null(rule$note)) {
      inform(rule$note, counted(length(found), "name"), ": ", listed(row_names[found], 3), ".")
    }
  }
  tip
}

check_repeats <- function(rows, kept, row_names, values, name) {
  repeated <- rows != kept
  if (!any(repeated)) {
    return()
  }
  rows <- rows[repeated]
  kept <- kept[repeated]
  differs <- function(x) xor(is.na(x[rows]), is.na(x[kept])) | (x[rows] != x[kept]) %in% TRUE
  conflicting <- Reduce(`|`, lapply(values, differs))
  if (any(conflicting)) {
    abort(
      "data", "`", name, "` has duplicate rows that disagree for ",
      listed(unique(row_names[rows[conflicting]])),
      ". Keep one row for each tip, and write \"A&B\" for a tip that may be in either state."
    )
  }
}
