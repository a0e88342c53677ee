# Draws the wide layout with gnuplot. After `step`, each curve has three columns: mean, low and high.
#
# Usage: regretlab wide DIR > wide.csv
#        gnuplot -c scripts/plot_gnuplot.gp wide.csv regret.png [Y_LABEL]

if (ARGC < 2) { exit error "usage: gnuplot -c plot_gnuplot.gp wide.csv regret.png [Y_LABEL]" }

set datafile separator comma
stats ARG1 skip 1 using 1 nooutput
curves = (STATS_columns - 1) / 3

set terminal pngcairo size 1000,600 noenhanced
set output ARG2
set colorsequence podo
set key top left Left reverse autotitle columnheader
set xlabel "step"
set ylabel (ARGC > 2 ? ARG3 : "regret")
set style fill transparent solid 0.25 noborder

plot for [i = 1:curves] ARG1 using 1:(column(3 * i)):(column(3 * i + 1)) with filledcurves linecolor i notitle, \
     for [i = 1:curves] ARG1 using 1:(column(3 * i - 1)) with lines linecolor i linewidth 2 \
         dashtype 1 + (i - 1) / 8 title columnheader(3 * i - 1)
