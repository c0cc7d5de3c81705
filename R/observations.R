# The user's `data`, matched to the tree and coded: see combine_traits() for the result.

observe <- function(phy, data, trait, states, matrix_states, combinations) {
  if (is_likelihood_matrix(data, trait)) {
    return(observe_likelihoods(phy, data, states %||% matrix_states))
  }
  table <- split_table(data, phy$tip.label)
  columns <- pick_traits(table, trait)
  rows <- match_tips(phy$tip.label, table$names, columns)
  if (length(columns) == 1) {
    cells <- unname(columns[[1]])[rows]
    given <- if (is.list(states)) states[[names(columns)]] else states
    given <- if (is.null(given)) in_level_order(matrix_states, cells) else check_states(given)
    coded <- list(code_trait(cells, names(columns), given))
  } else {
    if (!is.null(states) && !(is.list(states) && all(names(states) %in% names(columns)))) {
      refuse("states", "a list named by trait where there are several traits", states)
    }
    code <- function(cells, name) {
      code_trait(
        unname(cells)[rows], name, if (!is.null(states[[name]])) check_states(states[[name]])
      )
    }
    coded <- Map(code, columns, names(columns))
  }
  observed <- combine_traits(stats::setNames(coded, names(columns)), combinations)
  if (length(columns) > 1 && is.null(trait)) {
    inform(
      "Combining the columns ", listed(names(columns)),
      " into one trait. Choose columns with `trait`."
    )
  }
  observed
}

# A factor keeps its order of levels even where a matrix names the states.
in_level_order <- function(states, cells) {
  if (is.null(states) || !is.factor(cells) || !all(states %in% trim(levels(cells)))) {
    return(states)
  }
  used_levels(cells, states, trim(as.character(unique(cells))))
}

observe_likelihoods <- function(phy, data, given) {
  states <- check_states(colnames(data) %||% given %||% seq_len(ncol(data)))
  if (length(states) != ncol(data) || (!is.null(given) && !setequal(given, states))) {
    abort(
      "data", "The columns of the matrix `data` must be the model's states: ", listed(given, 10),
      "."
    )
  }
  rows <- match_tips(phy$tip.label, rownames(data), asplit(data, 2))
  allows <- t(unname(data[rows, match(given %||% states, states), drop = FALSE])) + 0
  allows[, colSums(!is.na(allows)) == 0] <- 1
  unusable <- colSums(!is.finite(allows) | allows < 0) > 0 | colSums(allows) == 0
  if (any(unusable)) {
    abort(
      "data",
      "A numeric matrix is read as tip likelihoods, so each row needs a positive value and ",
      "no negative or missing one. That fails for ", listed(phy$tip.label[unusable]),
      ". If the columns are traits, choose among them with `trait`."
    )
  }
  states <- as_text(given %||% states)
  list(
    states = states, allows = allows, pattern = seq_along(rows),
    traits = new_table(list(trait = states))
  )
}

# The observed state that every known tip allows, if there is one and the tips are plain states.
shared_state <- function(observed) {
  allows <- observed$allows
  if (any(allows != 0 & allows != 1)) {
    return(NULL)
  }
  used <- allows[, tabulate(observed$pattern, ncol(allows)) > 0, drop = FALSE]
  shared <- which(rowSums(used) == ncol(used))
  if (length(shared) > 0) observed$states[shared[1]]
}
