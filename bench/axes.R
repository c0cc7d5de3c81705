# Distances, axes and node importance on the 9,400 published Klebsiella histories.

source("bench/common.R")

kleb <- klebsiella()
fit <- quietly(fit_markov(kleb$phy, kleb$data, "blbli", root = "fitzjohn"))
published <- as_histories(readRDS(shared_file("klebsiella", "published_histories.rds"))$blbli, fit)

# corHMM's compiled distance does not run from its installed package, so that time is quoted.
ours <- seconds(distances <- history_distances(published))
report("All distances among 9,400 histories", ours, "corHMM through proxy (quoted)", 215, 300)

mean_distance <- mean(distances)

# 1 - the mean distance within axes, weighted by size, over the mean distance.
quality <- function(axes) {
  groups <- split(seq_along(axes$cluster), axes$cluster)
  within <- vapply(
    groups, function(rows) sum(history_distances(published[rows])) / max(1, length(rows) - 1), 0
  )
  sprintf(
    "(%d axes, quality %.2f)", length(axes$probability), 1 - 2 * sum(within) / 9400 / mean_distance
  )
}

set.seed(1)
rtsne <- seconds(Rtsne::Rtsne(distances, is_distance = TRUE))
time_axes <- function(work, goal, ...) {
  ours <- seconds(axes <- find_axes(published, ...))
  report(work, ours, "Rtsne alone", rtsne, goal, quality(axes))
}
time_axes("`\"tsne\"` on those, end to end", 3, method = "tsne")
time_axes("`\"consensus\"` of 20 seeds", NA, method = "consensus")
time_axes("`\"exact\"`, every history assigned", 500, k = 7)
time_axes("The same", 500, k = 3)

first <- published[1:1000]$state_df
clusters <- find_axes(published[1:1000], k = 5)$cluster
theirs <- if (installed("corHMM")) {
  seconds(corHMM:::node_importance_by_cluster(first, clusters))
} else {
  NA
}
ours <- seconds(node_importance_by_cluster(first, clusters))
report("Node importance: 1,000 histories, 5 clusters", ours, "corHMM", theirs, 100)

for (n_tips in c(1e4, 1e5, 1e6)) {
  case <- simulated(n_tips, 2)
  large <- fit_markov(case$phy, case$data)
  tips <- format(n_tips, big.mark = ",", scientific = FALSE)
  report(paste("7 exact axes:", tips, "tips"), seconds(find_axes(large, k = 7)))
  report(paste("Uncertain regions:", tips, "tips"), seconds(uncertain_regions(large)))
}
