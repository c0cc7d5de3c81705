# Validators of arguments. Each returns the value in the form that the rest of the package uses.

refuse <- function(name, wanted, x) {
  abort("argument", "`", name, "` must be ", wanted, ", not ", described(x), ".")
}

is_number <- function(x) {
  is.numeric(x) && length(x) == 1 && !is.na(x)
}

check_number <- function(x, lower = -Inf, upper = Inf, name = deparse(substitute(x))) {
  if (!is_number(x) || x < lower || x > upper) {
    range <- if (is.finite(upper)) {
      paste("from", lower, "to", upper)
    } else {
      paste("of", lower, "or more")
    }
    refuse(name, paste("a number", range), x)
  }
  as.double(x)
}

check_count <- function(x, lower = 1, upper = .Machine$integer.max, name = deparse(substitute(x))) {
  if (!is_number(x) || x < lower || x > upper || x != floor(x)) {
    refuse(name, paste("a whole number from", lower, "to", big(upper)), x)
  }
  as.integer(x)
}

check_flag <- function(x, name = deparse(substitute(x))) {
  if (!isTRUE(x) && !isFALSE(x)) {
    refuse(name, "TRUE or FALSE", x)
  }
  isTRUE(x)
}

is_string <- function(x) {
  is.character(x) && length(x) == 1 && !is.na(x)
}

check_choice <- function(x, choices, name = deparse(substitute(x))) {
  if (!is_string(x) || !x %in% choices) {
    refuse(name, paste("one of", listed(choices, 12)), x)
  }
  x
}

check_no_dots <- function(...) {
  if (...length() > 0) {
    given <- ...names() %||% character(...length())
    given[is.na(given) | given == ""] <- "(unnamed)"
    abort(
      "argument", "Unknown arguments: ", listed(given, quote = FALSE), ". Check their spelling."
    )
  }
}

check_file <- function(path) {
  if (!file.exists(path) || dir.exists(path)) {
    abort("file", "There is no file ", quoted(path), ".")
  }
  enc2utf8(path.expand(path))
}

check_memory <- function(bytes, what) {
  if (bytes > max_memory()) {
    abort(
      "limit", what, " would take about ", sprintf("%.2f", bytes / 1e9), " GB, and the limit is ",
      sprintf("%.2f", max_memory() / 1e9),
      " GB. Ask for less, or raise options(jointasr.max_memory = ), in bytes."
    )
  }
}
