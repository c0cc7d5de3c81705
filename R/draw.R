# The pieces that every figure is drawn from.

# Starts a panel and draws a clade in it. `colour` has one for each node, for the edge above it.
# Returns the nodes drawn. ape's nodelabels() and its kin then work on the panel.
draw_tree <- function(drawing, colour = "grey35", clade = NULL, tip_labels = NA, left = NULL) {
  phy <- drawing$phy
  clade <- clade %||% (n_tips(phy) + 1L)
  nodes <- clade_nodes(drawing, clade)
  tips <- nodes[nodes <= n_tips(phy)]
  x <- drawing$x
  y <- drawing$y
  graphics::plot.new()
  size <- graphics::par("pin")
  row_height <- size[2] / length(tips)
  cex <- min(0.8, row_height / graphics::par("csi") * 1.1)
  if (is.na(tip_labels)) {
    tip_labels <- cex * graphics::par("cex") >= 0.4
  }
  room <- if (tip_labels) {
    min(0.4, (max(graphics::strwidth(phy$tip.label[tips], "inches", cex)) + 0.12) / size[1])
  } else {
    0
  }
  left <- min(left, x[nodes])
  span <- if (max(x[nodes]) > left) max(x[nodes]) - left else 1
  graphics::plot.window(
    left + c(0, span / (1 - room)), range(y[tips]) + c(-0.5, 0.5), yaxs = "i"
  )
  colour <- rep_len(colour, length(x))
  below <- nodes[nodes != clade]
  above <- drawing$parent[below]
  width <- max(if (length(tips) > 1500) 0.4 else 0.7, min(2, row_height * 45))
  by_colour(below, colour[above], function(own, col) {
    parent <- drawing$parent[own]
    graphics::segments(x[parent], y[parent], y1 = y[own], col = col, lwd = width, lend = "square")
  })
  by_colour(below, colour[below], function(own, col) {
    graphics::segments(
      x[drawing$parent[own]], y[own], x[own], col = col, lwd = width, lend = "butt"
    )
  })
  if (tip_labels) {
    graphics::text(
      x[tips], y[tips], phy$tip.label[tips], pos = 4, offset = 0.3, cex = cex, xpd = NA
    )
  }
  share_with_ape(drawing)
  invisible(nodes)
}

# The commonest colour goes first, so that rare states are not painted over. One call for each also
# spares R looking up a colour for every node.
by_colour <- function(nodes, colour, draw) {
  colours <- unique(colour)
  groups <- split(
    nodes, structure(match(colour, colours), levels = as.character(colours), class = "factor")
  )
  for (i in order(-lengths(groups))) {
    draw(groups[[i]], colours[i])
  }
}

share_with_ape <- function(drawing) {
  limits <- graphics::par("usr")
  last_plot <- list(
    type = "phylogram", use.edge.length = TRUE, direction = "rightwards", show.tip.label = FALSE,
    x.lim = limits[1:2], y.lim = limits[3:4], Ntip = n_tips(drawing$phy), Nnode = drawing$phy$Nnode,
    edge = drawing$phy$edge, xx = drawing$x, yy = drawing$y
  )
  list2env(list(last_plot.phylo = last_plot), ape::.PlotPhyloEnv)
}

draw_tip_points <- function(drawing, nodes, colour) {
  tips <- nodes[nodes <= n_tips(drawing$phy) & !is.na(colour[nodes])]
  cex <- max(0.25, min(1, 14 * graphics::par("pin")[2] / length(tips)))
  if (length(tips) <= 2e4) {
    by_colour(tips, colour[tips], function(own, col) {
      graphics::points(drawing$x[own], drawing$y[own], pch = 16, col = col, cex = cex, xpd = NA)
    })
  }
}

# Pies of `radius` inches, from a matrix of shares with a row for each.
draw_pies <- function(x, y, shares, colours, radius, border = "grey20") {
  rx <- graphics::xinch(radius)
  ry <- graphics::yinch(radius)
  border <- rep_len(border, length(x))
  arc <- function(from, to) 2 * pi * seq(from, to, length.out = 3 + 40 * (to - from))
  for (i in seq_along(x)) {
    ends <- c(0, cumsum(shares[i, ])) / sum(shares[i, ])
    for (state in which(shares[i, ] > 0.002)) {
      angle <- arc(ends[state], ends[state + 1])
      graphics::polygon(
        x[i] + rx * c(0, sin(angle)), y[i] + ry * c(0, cos(angle)), col = colours[state],
        border = NA, xpd = NA
      )
    }
    graphics::polygon(
      x[i] + rx * sin(arc(0, 1)), y[i] + ry * cos(arc(0, 1)), border = border[i], lwd = 0.7,
      xpd = NA
    )
  }
}

# Measures a legend that wraps to `width` inches. Its `lines` are the margin that it needs.
plan_legend <- function(labels, fill, width = graphics::par("fin")[1], cex = 0.85, most = 48) {
  if (length(labels) > most) {
    labels <- c(labels[seq_len(most - 1)], paste("and", length(labels) - most + 1, "more"))
    fill <- c(fill[seq_len(most - 1)], NA)
  }
  widths <- graphics::strwidth(labels, "inches", cex) + 0.34
  row <- left <- numeric(length(labels))
  for (i in seq_along(labels)[-1]) {
    left[i] <- left[i - 1] + widths[i - 1]
    wraps <- left[i] + widths[i] > width - 0.3
    row[i] <- row[i - 1] + wraps
    if (wraps) left[i] <- 0
  }
  list(labels = labels, fill = fill, cex = cex, row = row, left = left, lines = max(row) + 1.2)
}

# Draws a planned legend along the bottom of the panel's figure region, or of the whole "ndc"
# device.
draw_legend <- function(plan, region = "nfc") {
  corner <- c(graphics::grconvertX(0, region, "inches"), graphics::grconvertY(0, region, "inches"))
  x <- graphics::grconvertX(corner[1] + 0.25 + plan$left, "inches")
  y <- graphics::grconvertY(
    corner[2] + (plan$lines - 0.5 - plan$row) * graphics::par("csi"), "inches"
  )
  graphics::points(
    x, y, pch = 22, bg = plan$fill, col = ifelse(is.na(plan$fill), NA, "grey30"), cex = 1.6,
    lwd = 0.6, xpd = NA
  )
  graphics::text(x, y, plan$labels, pos = 4, offset = 0.6, cex = plan$cex, xpd = NA)
}

# A heading, and a smaller line below it, shrunk to fit the panel. They need 2.4 lines of margin.
draw_heading <- function(main, note = NULL) {
  fitted <- function(text, cex, font) {
    room <- graphics::par("pin")[1]
    graphics::par("cex") * cex * min(1, room / graphics::strwidth(text, "inches", cex, font = font))
  }
  graphics::mtext(
    main, line = if (is.null(note)) 0.4 else 1.2, adj = 0, font = 2, cex = fitted(main, 1, 2)
  )
  if (!is.null(note)) {
    graphics::mtext(note, line = 0.3, adj = 0, col = "grey30", cex = fitted(note, 0.8, 1))
  }
}

draw_scale <- function() {
  limits <- graphics::par("usr")
  length <- diff(pretty(limits[1:2]))[1] / 2
  y <- limits[3] - graphics::yinch(0.12)
  left <- limits[1] + 0.04 * diff(limits[1:2])
  graphics::segments(left, y, left + length, y, xpd = NA)
  graphics::text(left + length, y, format(length), pos = 4, cex = 0.7, xpd = NA)
}

# Dotted lines from `nodes`, given from the bottom up, to evenly spread rows at the right edge.
# Returns the heights of the rows.
draw_leaders <- function(drawing, nodes) {
  limits <- graphics::par("usr")
  rows <- limits[3] + (seq_along(nodes) - 0.5) / length(nodes) * diff(limits[3:4])
  graphics::segments(
    drawing$x[nodes], drawing$y[nodes], limits[2], rows, lty = 3, lwd = 0.8, col = "grey25"
  )
  rows
}

# A bar for the probability of each count.
draw_counts <- function(n, probability, label = "", colour = "#0072B2") {
  visible <- probability > 1e-4 * max(probability)
  n <- n[visible]
  probability <- probability[visible]
  graphics::plot(
    range(n) + c(-1, 1), c(0, max(probability)), type = "n", xaxt = "n", xlab = label,
    ylab = "Probability", las = 1, bty = "l"
  )
  ticks <- pretty(n)
  graphics::axis(1, ticks[ticks == round(ticks)])
  graphics::rect(n - 0.42, 0, n + 0.42, probability, col = colour, border = NA)
}
