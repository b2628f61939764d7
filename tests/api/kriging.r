# Prints the reference values in test_kriging.c. Needs r-cran-gstat.
library(gstat)
library(sp)
readings <- read.csv(text = "east,north,height,value
0.3,1.2,110,4.1
1.7,0.4,240,6.3
2.9,2.2,180,5.2
0.8,3.6,90,3.0
3.8,0.9,320,7.9
2.1,4.4,150,4.9
4.6,3.1,260,6.0
1.4,2.3,200,5.8
3.3,3.9,130,3.7
4.9,4.7,300,7.4")
coordinates(readings) <- ~ east + north
place <- data.frame(east = 2.5, north = 1.5, height = 400)
coordinates(place) <- ~ east + north
model <- vgm(1.5, "Exp", 2, Err = 0.2)
block <- expand.grid(x = c(-0.5, 0.5), y = c(-0.25, 0.25))
show <- function(formula, ...) print(krige(formula, readings, place, model, debug.level = 0, ...)@data, digits = 12)
show(value ~ 1)
show(value ~ east + north)
show(value ~ height)
show(value ~ 1, block = block)
show(value ~ east + north, block = block)
show(value ~ height, block = block)
