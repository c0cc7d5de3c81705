# Messages are pasted, never interpolated, so that the user's text stays text.

new_condition <- function(classes, ...) {
  structure(list(message = paste0(...), call = NULL), class = c(classes, "condition"))
}

abort <- function(kind, ...) {
  stop(new_condition(c(paste0("jointasr_error_", kind), "jointasr_error", "error"), ...))
}

warn <- function(...) {
  warning(new_condition(c("jointasr_warning", "warning"), ...))
}

inform <- function(...) {
  message(new_condition(c("jointasr_message", "message"), ..., "\n"))
}

quoted <- function(x) {
  encodeString(as.character(x), quote = "\"")
}

# The first few of `x`, and how many more there are.
listed <- function(x, most = 5, quote = TRUE) {
  shown <- x[seq_len(min(length(x), most))]
  text <- paste(if (quote) quoted(shown) else shown, collapse = ", ")
  if (length(x) > most) paste0(text, " and ", big(length(x) - most), " more") else text
}

counted <- function(n, one, many = paste0(one, "s")) {
  paste(big(n), if (n == 1) one else many)
}

described <- function(x) {
  if (is.atomic(x) && length(x) == 1 && !is.object(x)) {
    return(if (is.character(x)) quoted(x) else format(x))
  }
  if (is.null(x)) "NULL" else paste0("an object of class ", class(x)[1], " and length ", length(x))
}
