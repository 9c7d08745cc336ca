# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# Draws the sweep's rows of medians.tsv as performance.svg, in the current directory.

set terminal svg size 900,380 font "sans-serif,13" background "white"
set output "performance.svg"
set multiplot layout 1,2 title system("head -n 1 setting") noenhanced

peers = "Weft rxe siw TCP"
colours = "#d55e00 #0072b2 #009e73 #555555"
rows(name) = sprintf("< sed -n 's|^sweep-%s/||p' medians.tsv", name)

set logscale xy
set xrange [40:400000]
set xtics ("64" 64, "512" 512, "4 Ki" 4096, "32 Ki" 32768, "256 Ki" 262144)
set xlabel "Message size, bytes"
set grid linecolor "#cccccc"
set key top left reverse Left
set style data linespoints
set for [i = 1:4] linetype i linecolor rgb word(colours, i) linewidth 2 pointtype 2 * i + 3 pointsize 0.6

set ylabel "WRITE bandwidth, MiB/s"
plot for [i = 1:4] rows("bandwidth") using 1:i + 1 title word(peers, i)
set ylabel "SEND latency, us one way"
plot for [i = 1:4] rows("latency") using 1:i + 1 title word(peers, i)
unset multiplot
