# Writes the known answers for test_statistics.py:  Rscript reference.R > reference.csv
# Made with R 4.2.2 and car 3.1-1.
options(contrasts = c("contr.sum", "contr.poly"))

scores <- function(sizes, faces) {
  d <- expand.grid(p = seq_len(sum(sizes)), f = seq_len(faces), t = 1:2)
  d$g <- rep(seq_along(sizes), sizes)[d$p]
  transform(d, y = ((37 * p + 7 * p^2 * (f + 3 * t) + 11 * f^2) %% 41 * f + 9 * (g == f) * t - 12 * t + 24) / 200,
            participant = factor(p), participant_group = factor(g), face_group = factor(f), image_type = factor(t))
}

by_aov <- function(d) {
  fit <- aov(y ~ participant_group * face_group * image_type + Error(participant / (face_group * image_type)), d)
  do.call(rbind, lapply(summary(fit), function(stratum) {
    terms <- head(stratum[[1]], -1)
    error <- tail(stratum[[1]], 1)
    data.frame(term = trimws(rownames(terms)), df = terms$Df, df_error = error$Df, f = terms$`F value`,
               p = terms$`Pr(>F)`, partial_eta_squared = terms$`Sum Sq` / (terms$`Sum Sq` + error$`Sum Sq`),
               p_greenhouse_geisser = NA)
  }))
}

by_car <- function(d) {
  people <- d[d$f == 1 & d$t == 1, ]
  fit <- car::Anova(lm(matrix(d$y, nrow(people)) ~ participant_group, people), type = 3,
                    idata = d[d$p == 1, c("face_group", "image_type")], idesign = ~ face_group * image_type)
  result <- suppressWarnings(summary(fit, multivariate = FALSE))
  terms <- unclass(result$univariate.tests)[-1, ]
  corrected <- unclass(result$pval.adjustments)
  if (max(d$f) == 2) corrected[] <- NA  # With nothing to correct, car leaves zeros.
  data.frame(term = rownames(terms), df = terms[, 2], df_error = terms[, 4], f = terms[, 5], p = terms[, 6],
             partial_eta_squared = terms[, 1] / (terms[, 1] + terms[, 3]),
             p_greenhouse_geisser = corrected[match(rownames(terms), rownames(corrected)), 2])
}

case <- function(method, sizes, faces) cbind(sizes = paste(sizes, collapse = " "), faces, method(scores(sizes, faces)))
write.csv(rbind(case(by_aov, c(8, 8), 2), case(by_aov, c(5, 5, 5), 3), case(by_car, c(4, 11), 2),
                case(by_car, c(4, 9, 6), 3)), row.names = FALSE, quote = FALSE, na = "")
