"""Plain compiled loops: each plays every step, by the rule that `regretlab list` gives, and keeps only the regret."""

from numba import njit

# No disk cache: closures of one name that two runs compiled collide when they are loaded together.
jit = njit(error_model="numpy", fastmath={"contract"})
