# Stored histories as dense tables of state indices.

# `form` is a "matrix" or a "table" of histories by `columns`; a list of its "rows"; or those
# "long", end to end.
state_table <- function(binding, x, form, columns, ...) {
  states <- call_rust(
    binding, histories = x, shown = shown_view(.subset2(x, "fit"))$of_state,
    by_history = form %in% c("rows", "long"), as_list = form %in% c("rows", "table"), ...
  )
  n <- length(.subset2(x, "ends"))
  # Setting all the attributes at once does not copy the values.
  attributes(states) <- switch(
    form,
    matrix = list(dim = c(n, length(columns)), dimnames = list(NULL, columns)),
    table = list(names = columns, class = "data.frame", row.names = .set_row_names(n))
  )
  states
}

node_states <- function(x, form, nodes = inner_nodes(.subset2(x, "fit")$phy)) {
  state_table(rs_node_states, x, form, as.character(nodes), nodes = nodes)
}

tip_states <- function(x, form) {
  state_table(rs_tip_states, x, form, .subset2(x, "fit")$phy$tip.label)
}

# The state of every node in a set of one history, in ape's order.
all_states <- function(history) c(tip_states(history, "long"), node_states(history, "long"))

#' @rdname histories
#' @export
as.matrix.histories <- function(x, nodes = NULL, ...) {
  node_states(x, "matrix", check_inner_nodes(check_histories(x)$fit$phy, nodes))
}

check_inner_nodes <- function(phy, nodes, name = "nodes") {
  if (is.null(nodes)) {
    return(inner_nodes(phy))
  }
  found <- find_nodes(phy, nodes, name)
  if (any(found <= n_tips(phy)) || anyDuplicated(found) > 0) {
    refuse(name, "different internal nodes", nodes)
  }
  found
}

#' @rdname histories
#' @export
as.data.frame.histories <- function(x, row.names = NULL, optional = FALSE, nodes = NULL, ...) {
  nodes <- check_inner_nodes(check_histories(x)$fit$phy, nodes)
  check_memory(32 * length(x) * length(nodes), "The table of histories and nodes")
  columns <- call_rust(rs_long_columns, nodes = nodes, weight = x$weight)
  # Text comes last, since each garbage collection would go through all of it.
  state <- x$states[node_states(x, "long", nodes)]
  new_table(c(columns[c("history", "node")], list(state = state), columns["weight"]))
}
