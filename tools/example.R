# The main job, on the example outbreak or on the user's TREE TABLE [COLUMN].

library(jointasr)
options(warn = 1)
arguments <- commandArgs(TRUE)
if (length(arguments) == 1 || length(arguments) > 3) {
  message("Usage: ./run example [TREE TABLE [COLUMN]]")
  quit(status = 2)
}

# The first column that could be a trait, and not a name or a measurement.
first_trait <- function(path) {
  columns <- jointasr:::read_table_file(path)[-1]
  if (length(columns) < 2) {
    return(NULL)
  }
  n_values <- lengths(lapply(columns, unique))
  chosen <- names(columns)[which.max(n_values > 1 & n_values <= 20)]
  message("Using the column ", encodeString(chosen, quote = "\""), "; name another as COLUMN.")
  chosen
}

main <- function(figure = "jointasr-example.png") {
  inputs <- if (length(arguments) == 0) {
    c(example_outbreak(), trait = "phenotype")
  } else {
    trait <- if (length(arguments) == 3) arguments[3] else first_trait(arguments[2])
    list(arguments[1], arguments[2], trait)
  }
  set.seed(1)
  result <- do.call(reconstruct_histories, inputs)
  print(summary(result))
  grDevices::png(figure, width = 11, height = 9, units = "in", res = 150)
  plot(result)
  grDevices::dev.off()
  cat("\nWrote", figure, "\n")
}

tryCatch(main(), jointasr_error = function(error) {
  message("Error: ", conditionMessage(error))
  quit(status = 1)
})
