# Making results, and checking those that come back.

format_version <- 1L

# Every result is made here. The attribute makes readRDS() load the package, and with it the
# methods.
new_result <- function(fields, class) {
  fields$format_version <- format_version
  attr(fields, "package") <- topenv()
  class(fields) <- class
  fields
}

check_result <- function(x, class, maker, name = deparse(substitute(x))) {
  if (!inherits(x, class)) {
    refuse(name, paste0("the result of ", maker), x)
  }
  version <- if (is.list(x)) .subset2(x, "format_version")
  if (!is_number(version)) {
    damaged("format version")
  }
  if (version > format_version) {
    abort("damaged", "`", name, "` was saved by a later version of jointasr. Update the package.")
  }
  x
}

damaged <- function(part) {
  abort(
    "damaged", "The object is damaged or was edited: its ", part,
    " does not fit the rest. Compute it again."
  )
}

# Takes a corhmm object wherever a fit is wanted.
check_fit <- function(fit, name = deparse(substitute(fit))) {
  if (inherits(fit, "corhmm")) {
    return(fit_from_corhmm(fit))
  }
  if (inherits(fit, "rate_sample")) {
    needs_fixed_rates("This")
  }
  check_result(fit, "markov_fit", "fit_markov() or corHMM()", name)
}

check_histories <- function(x, name = deparse(substitute(x))) {
  check_result(x, "histories", "compute_joint_unc(), enumerate_histories() or the like", name)
  if (length(.subset2(x, "weight")) != length(.subset2(x, "ends"))) {
    damaged("list of weights")
  }
  x
}
