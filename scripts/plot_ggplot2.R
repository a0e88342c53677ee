# Draws a curve file with ggplot2: a panel for each problem and sweep value.
#
# Usage: Rscript scripts/plot_ggplot2.R DIR/regret.csv regret.png

library(ggplot2)

arguments <- commandArgs(trailingOnly = TRUE)
if (length(arguments) != 2) stop("usage: Rscript plot_ggplot2.R DIR/regret.csv regret.png")

curves <- read.csv(arguments[1], check.names = FALSE, colClasses = c(problem = "character", policy = "character"))
sweeps <- setdiff(names(curves)[seq_len(match("step", names(curves)))], c("problem", "policy", "step"))
for (name in sweeps) curves$problem <- paste0(curves$problem, ", ", name, "=", curves[[name]])
in_file_order <- function(labels) factor(labels, unique(labels))

picture <- ggplot(curves, aes(step, mean, colour = in_file_order(policy), fill = in_file_order(policy))) +
  geom_ribbon(aes(ymin = ci_low, ymax = ci_high), alpha = 0.25, colour = NA) +
  geom_line() +
  facet_wrap(~ in_file_order(problem), scales = "free_y") +
  scale_colour_viridis_d("policy", end = 0.85, aesthetics = c("colour", "fill")) +
  labs(y = tools::file_path_sans_ext(basename(arguments[1]))) +
  theme_bw()
ggsave(arguments[2], picture, width = 8, height = 5, dpi = 150)
