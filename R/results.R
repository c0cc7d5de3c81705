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

# Sizes that must be equal. Rust checks all that it reads; these are what R itself would allocate
# by.
check_agree <- function(part, ...) {
  sizes <- tryCatch(c(...), error = function(error) NULL)
  if (length(sizes) != ...length() || !isTRUE(all(sizes == sizes[1]))) {
    damaged(part)
  }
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
  check_tree_size(fit$phy)
  check_agree(
    "list of states", length(fit$states), length(fit$observed_states) * fit$rate_classes,
    nrow(fit$Q), nrow(fit$index), nrow(fit$evidence$support), nrow(fit$evidence$likelihood)
  )
  check_agree(
    "list of rates", length(fit$parameters), length(fit$status), length(fit$lower),
    length(fit$upper), max(fit$index) + length(fit$error_slopes)
  )
  fit
}

check_tree_size <- function(phy) {
  check_agree("tree", nrow(phy$edge), n_tips(phy) + phy$Nnode - 1)
}

check_histories <- function(x, name = deparse(substitute(x))) {
  check_result(x, "histories", "compute_joint_unc(), enumerate_histories() or the like", name)
  size <- function(field) length(.subset2(x, field))
  check_agree(
    "list of histories", size("ends"), size("weight"), size("log_probability"), size("count")
  )
  check_tree_size(.subset2(x, "fit")$phy)
  x
}
