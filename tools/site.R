# Builds the website in .build/site, and fails on a link within it that leads nowhere. The package
# must be installed. Run from the package's root: ./run site

site <- file.path(getwd(), ".build", "site")
stage <- file.path(tempdir(), "jointasr")
dir.create(stage)
unlink(site, recursive = TRUE)

# pkgdown makes a page of each Markdown file in the root, so the pages of docs/ go there.
sources <- c(
  "_pkgdown.yml", "DESCRIPTION", "NAMESPACE", "LICENSE", "inst", "man", "vignettes",
  Sys.glob(c("*.md", "docs/*.md"))
)
stopifnot(file.copy(sources, stage, recursive = TRUE))
for (page in Sys.glob(file.path(stage, "*.md"))) {
  text <- gsub("[(]vignettes/([a-z-]+)[.]Rmd[)]", "(articles/\\1.html)", readLines(page))
  writeLines(gsub("[(](docs/)?([a-z]+)[.]md[)#]", "(\\2.html)", text), page)
}
pkgdown::build_site(
  stage, override = list(destination = site), install = FALSE, new_process = FALSE, preview = FALSE
)

dead_links <- function(page) {
  links <- xml2::xml_text(xml2::xml_find_all(xml2::read_html(page), "//a/@href | //img/@src"))
  links <- sub("#.*", "", grep("^[a-z]+:", links, value = TRUE, invert = TRUE))
  dead <- links[!file.exists(file.path(dirname(page), links))]
  paste(basename(page), "links to", dead, recycle0 = TRUE)
}
pages <- list.files(site, "[.]html$", recursive = TRUE, full.names = TRUE)
dead <- unique(unlist(lapply(pages, dead_links)))
writeLines(c(dead, paste(length(pages), "pages in", site)))
quit(status = as.integer(length(dead) > 0))
