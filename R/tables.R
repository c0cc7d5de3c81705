# Trait data as they arrive: files, tables, matrices and named vectors.

as_text <- function(x) {
  if (!is.double(x) || is.object(x)) {
    return(as.character(x))
  }
  # as.character() would write 100000 as 1e+05.
  text <- sprintf("%.15g", x + 0)
  text[is.na(x)] <- NA
  text
}

read_table_file <- function(path) {
  cannot_read <- function(cause) abort("file", "Cannot read the table ", quoted(path), ": ", cause)
  lines <- readLines(check_file(path), encoding = "UTF-8", warn = FALSE, skipNul = TRUE)
  if (!all(validUTF8(lines))) {
    cannot_read("it is not UTF-8 text. Save it as \"CSV UTF-8\".")
  }
  lines <- lines[grepl("[^[:space:]]", lines, useBytes = TRUE)]
  if (length(lines) < 2) {
    cannot_read("it needs a header and a row for each tip.")
  }
  warned <- NULL
  # fread() warns when it drops lines, and must be left to finish.
  table <- withCallingHandlers(
    tryCatch(
      data.table::fread(
        text = paste(c(lines, ""), collapse = "\n"), header = FALSE, colClasses = "character",
        encoding = "UTF-8", data.table = FALSE, showProgress = FALSE
      ),
      error = function(error) cannot_read(conditionMessage(error))
    ),
    warning = function(condition) {
      warned <<- conditionMessage(condition)
      invokeRestart("muffleWarning")
    }
  )
  if (!is.null(warned)) {
    cannot_read(paste("every row must have the header's number of cells.", warned))
  }
  # fread() leaves a quote within a cell doubled.
  if (any(grepl("\"\"", lines, fixed = TRUE))) {
    table[] <- lapply(table, gsub, pattern = "\"\"", replacement = "\"", fixed = TRUE)
  }
  with_header(table)
}

# Spreadsheets pad a title to the width of the table, and save empty columns to its right.
with_header <- function(cells) {
  is_blank <- function(x) is.na(x) | x == ""
  top <- as.matrix(utils::head(cells, 100))
  row <- which.max(rowSums(!is_blank(top[, -1, drop = FALSE])) > 0)
  header <- trim(top[row, ])
  columns <- lapply(cells, `[`, -seq_len(row))
  unnamed <- is_blank(header)
  names(columns)[!unnamed] <- header[!unnamed]
  unused <- unnamed
  unused[unnamed] <- vapply(columns[unnamed], function(x) all(is_blank(x)), NA)
  new_table(columns[!unused])
}

is_likelihood_matrix <- function(data, trait) {
  is.matrix(data) &&
    is.numeric(data) &&
    ncol(data) > 1 &&
    !is.null(rownames(data)) &&
    is.null(trait)
}

# The names of the rows, and the columns that hold traits.
split_table <- function(data, tip_labels, name = "data") {
  if (is_string(data) && is.null(names(data))) {
    data <- read_table_file(data)
  }
  if (is.matrix(data)) {
    columns <- lapply(seq_len(ncol(data)), function(j) data[, j])
    names(columns) <- colnames(data) %||% paste0("V", seq_along(columns))
    return(split_columns(columns, rownames(data), tip_labels, name))
  }
  if (is.data.frame(data)) {
    row_names <- if (.row_names_info(data) > 0) rownames(data)
    return(split_columns(as.list(data), row_names, tip_labels, name))
  }
  if (!is.atomic(data) || is.null(names(data))) {
    abort(
      "data", "`", name, "` must be a vector named by tip, a table whose first column holds tip ",
      "names, or the path of such a table, not ", described(data), "."
    )
  }
  list(names = names(data), columns = list(trait = data))
}

# Whether the row names match more tips than the `first` column. Any table that was sorted or subset
# has row names, so the costly loose match is only for where exact ones leave doubt.
rows_name_tips <- function(row_names, first, tip_labels) {
  in_first <- sum(tip_labels %in% first)
  if (in_first == length(tip_labels)) {
    return(FALSE)
  }
  in_rows <- sum(tip_labels %in% row_names)
  if (in_rows > length(unique(first)) || identical(row_names, tip_labels)) {
    return(TRUE)
  }
  if (in_first > max(in_rows, length(tip_labels) / 2)) {
    return(FALSE)
  }
  tips <- loose_name(tip_labels)
  sum(loose_name(unique(row_names)) %in% tips) > sum(loose_name(unique(first)) %in% tips)
}

split_columns <- function(columns, row_names, tip_labels, name) {
  first <- if (length(columns) > 1) as_text(columns[[1]])
  if (!is.null(row_names) && (is.null(first) || rows_name_tips(row_names, first, tip_labels))) {
    return(list(names = row_names, columns = columns))
  }
  if (is.null(first)) {
    abort(
      "data", "`", name, "` needs a column of tip names and a column of states, but has ",
      counted(length(columns), "column"),
      if (length(columns) == 1) paste0(": ", quoted(names(columns))), "."
    )
  }
  if (names(columns)[1] %in% tip_labels && !names(columns)[1] %in% first) {
    abort(
      "data", "The header of `", name, "` starts with the tip ", quoted(names(columns)[1]),
      ". Give the table a header, and every row as many cells as that."
    )
  }
  list(names = first, columns = columns[-1], name_column = names(columns)[1])
}

pick_traits <- function(table, trait) {
  columns <- table$columns
  if (is.numeric(trait)) {
    # Numbers count the column of names too, as they do in the table itself.
    at <- match(trait, seq_along(columns) + length(table$name_column))
  } else if (is.null(trait)) {
    # Spreadsheets save empty columns to the right of the data.
    at <- if (length(columns) == 1) {
      1
    } else {
      which(vapply(columns, function(x) any(!is.na(x) & x != ""), NA))
    }
  } else {
    at <- match(trait, names(columns))
    folded <- tolower(names(columns))
    at[is.na(at)] <- match(
      tolower(trait[is.na(at)]), folded, incomparables = folded[duplicated(folded)]
    )
    if (any(trait %in% names(columns)[duplicated(names(columns))])) {
      abort(
        "data", "`data` has several columns with the name that `trait` gives: ", listed(trait), "."
      )
    }
  }
  if (anyNA(at) || length(at) == 0 || anyDuplicated(at) > 0) {
    abort(
      "data",
      "`trait` must name different trait columns of `data`, which has ",
      listed(names(columns), 20),
      if (anyNA(at)) paste0(" but not ", listed(trait[is.na(at)])),
      ".",
      if ("V2" %in% names(columns)) {
        " Its header has empty cells: keep one row of names, above the data."
      }
    )
  }
  if (!all(vapply(columns[at], is.atomic, NA))) {
    abort("data", "A column of states cannot be a list.")
  }
  columns[at]
}
