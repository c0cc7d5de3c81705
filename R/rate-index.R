# Index matrices: which rate fills each cell of Q. Rows are "from", and 0 is no change.

named_models <- c("ER", "SYM", "ARD", "F81")

# For each trait, the number of its state within each combined state.
trait_codes <- function(traits) lapply(unname(traits), function(x) match(x, unique(x)))

# Numbers the distinct positive keys from 1, in increasing order.
number_rates <- function(keys) {
  keys[is.na(keys)] <- 0
  diag(keys) <- 0
  matrix(match(keys, sort.int(unique(keys[keys > 0])), nomatch = 0L), nrow(keys))
}

# A named model over observed states. Of several traits, one changes at a time.
observed_index <- function(
  model, codes, ordered = FALSE, irreversible = FALSE, independent = FALSE
) {
  k <- length(codes[[1]])
  from <- .row(c(k, k))
  to <- .col(c(k, k))
  n_changed <- changed <- before <- after <- 0
  for (trait in seq_along(codes)) {
    code <- codes[[trait]]
    differs <- code[from] != code[to]
    n_changed <- n_changed + differs
    changed <- changed + differs * trait
    before <- before + differs * code[from]
    after <- after + differs * code[to]
  }
  allowed <- n_changed == 1 &
    (!ordered | abs(after - before) == 1) &
    (!irreversible | after > before)
  if (independent) {
    from <- before
    to <- after
  }
  keys <- switch(
    model,
    ER = 1,
    SYM = pmax(from, to) * k + pmin(from, to),
    ARD = to * k + from,
    F81 = to
  )
  number_rates(matrix(allowed * (keys + independent * changed * (k + 1)^2), k))
}

# A copy of each rate of an independent `index` for each state of the traits that do not change.
dependent_index <- function(index, traits) {
  unchanged <- lapply(trait_codes(traits), function(code) outer(code, code, "==") * code)
  keys <- do.call(paste, c(list(index), unchanged))
  number_rates((index > 0) * match(keys, unique(keys)))
}

# Each class has its own copy of the rates; then come those between classes, the same in every
# state.
with_rate_classes <- function(index, n_classes) {
  if (n_classes == 1) {
    return(index)
  }
  n_rates <- max(index)
  within <- kronecker(diag(n_classes), index) +
    kronecker(diag(seq_len(n_classes) - 1), n_rates * (index > 0))
  between <- lower.tri(diag(n_classes)) | upper.tri(diag(n_classes))
  between <- number_rates(between * seq_along(between))
  number_rates(
    within + kronecker((between > 0) * (between + n_classes * n_rates), diag(nrow(index)))
  )
}

class_states <- function(states, n_classes) {
  if (n_classes == 1) {
    states
  } else {
    paste0("R", rep(seq_len(n_classes), each = length(states)), " ", states)
  }
}

check_square <- function(x, name) {
  if (is.data.frame(x)) {
    x <- as.matrix(x)
  }
  if (!is.matrix(x) || !is.numeric(x) || nrow(x) != ncol(x) || nrow(x) == 0) {
    abort("model", "`", name, "` must be a square numeric matrix, not ", described(x), ".")
  }
  check_state_count(nrow(x), paste0("`", name, "`"))
  names <- rownames(x) %||% colnames(x)
  if (anyDuplicated(names) > 0 || !identical(colnames(x) %||% names, names)) {
    abort(
      "model", "The rows and columns of `", name,
      "` must name the same states, once each and in the same order."
    )
  }
  dimnames(x) <- list(names, names)
  x
}

check_index_matrix <- function(index) {
  index <- check_square(index, "model")
  diag(index) <- 0
  if (any(index < 0 | index != floor(index) | is.infinite(index), na.rm = TRUE)) {
    abort(
      "model",
      "An index matrix in `model` holds whole numbers: equal ones share a rate, and 0 or NA ",
      "forbids a change. To give the rates themselves, use `Q`."
    )
  }
  index
}

check_rate_matrix <- function(q) {
  q <- check_square(q, "Q")
  no_rate_matrix <- function(...) abort("model", "`Q` is no rate matrix: ", ..., ".")
  stated <- diag(q)
  # corHMM writes NA on the diagonal and for changes that cannot happen.
  if (all(is.na(stated))) {
    q[is.na(q) & !is.nan(q)] <- 0
  }
  if (!all(is.finite(q))) {
    no_rate_matrix("it holds missing or infinite values")
  }
  diag(q) <- 0
  if (any(q < 0)) {
    no_rate_matrix("it has a negative rate, ", min(q), ", off its diagonal")
  }
  sums <- rowSums(q) + stated
  wrong <- which(abs(sums) > 1e-5 * rowSums(q))
  if (length(wrong) > 0) {
    no_rate_matrix(
      "row ", wrong[1], " sums to ", signif(sums[wrong[1]], 4),
      ", not 0. Rows are the states that ",
      "changes come from; set the diagonal to minus the rest of its row"
    )
  }
  q
}

# A user's matrix with its rows and columns in the order of `states`.
align_matrix <- function(x, states, name) {
  if (nrow(x) != length(states)) {
    abort(
      "model", "`", name, "` has ", nrow(x), " rows, but the model has ",
      counted(length(states), "state"), ": ", listed(states, 10),
      ". Name the states in its dimnames if some are not in the data."
    )
  }
  if (!any(rownames(x) %in% states)) {
    return(unname(x))
  }
  if (!all(rownames(x) %in% states)) {
    abort(
      "model", "The states of `", name, "` must be ", listed(states, 10), ", not ",
      listed(rownames(x), 10), "."
    )
  }
  unname(x[states, states, drop = FALSE])
}

rate_matrix <- function(index, rates, states) {
  q <- matrix(c(0, unname(rates))[index + 1L], nrow(index), dimnames = list(states, states))
  diag(q) <- -rowSums(q)
  q
}

# Names each rate after the changes that share it.
rate_names <- function(index, states) {
  k <- nrow(index)
  n_cells <- tabulate(index, max(index))
  first <- match(seq_along(n_cells), t(index)) - 1L
  from <- first %/% k + 1L
  to <- first %% k + 1L
  both_ways <- index[cbind(to, from)] == seq_along(n_cells)
  names <- paste0(states[from], ifelse(both_ways, " <-> ", " -> "), states[to], recycle0 = TRUE)
  shared <- n_cells > 1 + both_ways
  names[shared] <- paste(names[shared], "etc.")
  into <- which(shared & n_cells == k - 1)
  into <- into[vapply(into, function(rate) sum(index[, to[rate]] == rate) == k - 1, NA)]
  names[into] <- paste("any ->", states[to[into]])
  if (length(names) == 1 && n_cells > 1) "rate" else names
}
