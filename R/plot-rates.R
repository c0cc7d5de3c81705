#' Draw the rates of a model
#'
#' States lie on a ring, one ring for each rate class. An arrow's width follows its rate; a dashed
#' one is a rate that the data do not identify. Rates estimated at zero are left out.
#'
#' @inheritParams marginal_states
#' @inheritParams plot.markov_fit
#' @param max_arrows Only this many of the fastest changes are drawn. Up to 24 are labelled.
#' @return The changes drawn, invisibly, as a data frame of `from`, `to` and `rate`.
#' @examples
#' outbreak <- example_outbreak()
#' plot_rates(fit_markov(outbreak$phy, outbreak$data, "ward", model = "ARD"))
#' @export
plot_rates <- function(fit, colors = NULL, max_arrows = 60) {
  fit <- check_fit(fit)
  status <- c("none", fit$status)[fit$index + 1]
  cells <- which(fit$Q > 0 & !status %in% c("none", "at lower bound"))
  cells <- utils::head(cells[order(-fit$Q[cells])], check_count(max_arrows))
  from <- row(fit$Q)[cells]
  to <- col(fit$Q)[cells]
  rate <- fit$Q[cells]
  places <- ring_places(length(fit$observed_states), fit$rate_classes)
  former <- graphics::par(mar = c(0.5, 0.5, 2.6, 0.5))
  on.exit(graphics::par(former))
  graphics::plot.new()
  graphics::plot.window(
    range(Re(places)) + c(-0.6, 0.6), range(Im(places)) + c(-0.45, 0.45), asp = 1
  )
  radius <- min(0.13, 2 / length(places))
  vague <- status[cells] %in% c("not identified", "at upper bound")
  width <- ifelse(vague, 1, 0.7 + 4 * sqrt(pmin(1, rate / max(rate[!vague], 1e-300))))
  middles <- vapply(
    seq_along(cells),
    function(i) draw_arrow(places[from[i]], places[to[i]], radius, width[i], vague[i]), 0i
  )
  if (length(cells) %in% 1:24) {
    draw_tags(middles, format_number(rate, 2), 0.75)
  }
  colours <- rep_len(state_colours(fit$observed_states, colors), length(places))
  graphics::symbols(
    Re(places), Im(places), circles = rep(radius, length(places)), inches = FALSE, bg = colours,
    add = TRUE
  )
  if (length(places) <= 60) {
    above <- Im(places) > -1e-9
    graphics::text(
      Re(places), Im(places) + ifelse(above, radius, -radius), fit$states,
      pos = ifelse(above, 3, 1), font = 2, cex = min(1, 4 / sqrt(length(places))), xpd = NA
    )
  }
  draw_heading(
    paste("Rates of", trait_name(fit)),
    paste0("Changes per unit of branch length", if (any(vague)) ". Dashed: not identified")
  )
  invisible(new_table(list(from = fit$states[from], to = fit$states[to], rate = rate)))
}

# Points in the complex plane. With classes, each is a small ring, or a pair, on a large one.
ring_places <- function(k, n_classes) {
  ring <- function(n, turn) exp(1i * (turn - 2 * pi * (seq_len(n) - 1) / n))
  if (n_classes == 1) {
    return(ring(k, if (k == 2) pi else pi / 2 + (k %% 2 == 0) * pi / k))
  }
  if (k == 2) {
    return(c(1i, -1i) + rep(2 * seq_len(n_classes), each = 2))
  }
  ring(k, pi / 2 + 0.35) + rep(1.1 * n_classes * ring(n_classes, pi), each = k)
}

# A curved arrow, so that the two directions lie apart. Returns a place on it for a label.
draw_arrow <- function(from, to, radius, width, dashed) {
  along <- seq(0, 1, length.out = 120)
  curve <- from + (to - from) * (along + 0.4i * along * (1 - along))
  curve <- curve[Mod(curve - from) > 1.15 * radius & Mod(curve - to) > 1.35 * radius]
  if (length(curve) < 2) {
    return(from)
  }
  heading <- diff(utils::tail(curve, 2))
  tip <- curve[length(curve)]
  head <- tip -
    heading / Mod(heading) * graphics::xinch(0.09 + 0.012 * width) * c(0, 1 + 0.4i, 1 - 0.4i)
  graphics::lines(
    curve[Mod(curve - tip) > graphics::xinch(0.08)], lwd = width, lty = 1 + dashed, col = "grey35",
    lend = "butt"
  )
  graphics::polygon(Re(head), Im(head), col = "grey35", border = NA)
  curve[ceiling(0.36 * length(curve))]
}

draw_tags <- function(places, text, cex) {
  half <- complex(
    real = graphics::strwidth(text, cex = cex) / 2 + graphics::xinch(0.02),
    imaginary = graphics::strheight("0", cex = cex) * 0.8
  )
  graphics::rect(
    Re(places - half), Im(places - half), Re(places + half), Im(places + half), col = "white",
    border = NA
  )
  graphics::text(places, labels = text, cex = cex)
}
