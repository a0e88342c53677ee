"""Plain compiled loops: each plays every step, by the rule that `regretlab list` gives, and keeps only the regret.

Numba's cache notices edits to a function's own file alone, so these modules share no compiled code.
"""

from numba import njit

jit = njit(cache=True, error_model="numpy", fastmath={"contract"})
