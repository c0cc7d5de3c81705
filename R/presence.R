# Traits that are absent or present.

# Names that say which of two states is the lack of the trait.
absent_names <- c(
  "0", "false", "f", "no", "n", "absent", "none", "negative", "neg", "-", "susceptible",
  "sensitive", "s", "wild type", "wild-type", "wildtype", "wt"
)

# The view in which events are counted. Where it is `binary`, its groups are absent and present.
event_view <- function(fit, present = NULL, need_binary = FALSE) {
  view <- observed_view(fit)
  labels <- view$labels
  view$binary <- !is.null(present) || length(labels) <= 2
  if (!view$binary && need_binary) {
    abort(
      "argument", "This needs a trait that is absent or present, but there are ", length(labels),
      " states: ", listed(labels),
      ". Name those that count as `present`, or choose one trait with view_states()."
    )
  }
  if (view$binary) {
    is_present <- seq_along(labels) %in%
      find_states(present %||% guess_present(labels), labels, "present", TRUE)
    view$of_state <- 1L + is_present[view$of_state]
    named <- function(x, otherwise) if (length(x) > 0) paste(x, collapse = " or ") else otherwise
    view$labels <- c(named(labels[!is_present], "absent"), named(labels[is_present], "present"))
  }
  view
}

guess_present <- function(labels) {
  absent <- tolower(labels) %in% absent_names
  if (sum(absent) == 1 || length(labels) == 1) {
    return(labels[!absent])
  }
  inform(
    "Taking ", quoted(labels[2]), " as present and ", quoted(labels[1]),
    " as absent. Set `present` to change that."
  )
  labels[2]
}
