published <- published_histories("blbli")

test_that("the distances between published histories are the authors'", {
  distances <- history_distances(published[1:1000])
  expect_within(distances[1], 185.8420990859, 1e-9)
  expect_within(sum(distances), 90550820.7057, 1e-3)
})

test_that("exact axes part the published histories better than the authors' do", {
  quality <- function(cluster) {
    within <- vapply(
      split(seq_along(cluster), cluster),
      function(rows) length(rows) * mean(history_distances(published[rows])), 0
    )
    1 - sum(within) / length(cluster) / overall
  }
  overall <- mean(history_distances(published))
  authors <- utils::read.csv(data_file("klebsiella", "published_statistics.csv.gz"))$axis
  expect_within(quality(authors), 0.45, 0.01)
  expect_gt(quality(find_axes(published, k = 7)$cluster), 0.58)
  expect_gt(quality(find_axes(published, k = 3)$cluster), 0.45)
})
