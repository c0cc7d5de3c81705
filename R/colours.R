# Okabe and Ito's colours, then Paul Tol's: both are told apart by colour-blind readers.
safe_colours <- c(
  "#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#F0E442", "#332288", "#999933",
  "#882255", "#44AA99", "#000000"
)

distinct_colours <- function(n) {
  if (n <= length(safe_colours)) safe_colours[seq_len(n)] else grDevices::hcl.colors(n, "viridis")
}

state_colours <- function(states, given = NULL, name = "colors") {
  if (is.null(given)) {
    return(if (length(states) == 2) c("#A9A9A9", "#D55E00") else distinct_colours(length(states)))
  }
  if (all(states %in% names(given))) {
    given <- given[states]
  }
  if (length(given) < length(states)) {
    refuse(name, paste(length(states), "colours"), given)
  }
  unname(given[seq_along(states)])
}

# Paul Tol's muted scheme, so that axes do not look like states.
axis_palette <- c(
  "#332288", "#117733", "#AA4499", "#88CCEE", "#999933", "#CC6677", "#44AA99", "#882255"
)

axis_colours <- function(n, given = NULL, name = "axis_colors") {
  if (is.null(given) && n <= length(axis_palette)) {
    axis_palette[seq_len(n)]
  } else {
    state_colours(seq_len(n), given, name)
  }
}
