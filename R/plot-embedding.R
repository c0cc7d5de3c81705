# The t-SNE embedding of histories, and the knee that sets DBSCAN's radius.

check_embedded <- function(axes) {
  if (is.null(axes$embedding)) {
    abort(
      "argument",
      "These axes have no embedding. It comes with method = \"tsne\" or \"consensus\", from 20 ",
      "histories or more."
    )
  }
  axes
}

draw_embedding <- function(scene) {
  axes <- check_embedded(scene$axes)
  colours <- c("#BBBBBB", scene$axis_colours)
  used <- c(seq_along(axes$probability), if (any(axes$cluster == 0)) 0)
  legend <- plan_legend(ifelse(used == 0, "Noise", paste("Axis", used)), colours[used + 1])
  graphics::par(mar = c(3.2 + legend$lines, 3.2, 2.6, 0.8))
  graphics::plot(
    axes$embedding, pch = 16, cex = max(0.3, min(1, 25 / sqrt(length(axes$cluster)))),
    col = colours[axes$cluster + 1], xlab = "t-SNE 1", ylab = "t-SNE 2", asp = 1, las = 1, bty = "l"
  )
  draw_heading(
    "t-SNE of the histories",
    if (axes$method == "consensus") "The first seed, coloured by the consensus"
  )
  draw_legend(legend)
}

draw_knee <- function(scene) {
  axes <- check_embedded(scene$axes)
  graphics::par(mar = c(3.2, 3.4, 2.6, 0.8))
  graphics::plot(
    axes$reach, type = "l", lwd = 2, las = 1, bty = "l", ylim = range(axes$reach, axes$eps),
    xlab = "Histories, sorted", ylab = paste("Distance to neighbour", axes$min_pts - 1)
  )
  graphics::abline(h = axes$eps, lty = 2)
  draw_heading(
    "Choice of eps",
    paste0("Dashed: eps = ", format_number(axes$eps), ", with minPts = ", axes$min_pts)
  )
}
