"""Times SciPy's exact assignment, squared distances included, and prints one JSON line.

The argument is a .npy file of problems x 2 x points x dimensions.
"""

import json
import statistics
import sys
import time

import numpy as np
from scipy.optimize import linear_sum_assignment


def main() -> None:
    costs: list[float] = []
    seconds: list[float] = []
    for sources, data in np.load(sys.argv[1]).astype(np.float64):
        start = time.perf_counter()
        squared = (data**2).sum(1)[:, None] + (sources**2).sum(1) - 2 * data @ sources.T
        rows, columns = linear_sum_assignment(squared)
        seconds.append(time.perf_counter() - start)
        costs.append(float(squared[rows, columns].sum()))
    print(json.dumps({"costs": costs, "milliseconds": 1000 * statistics.median(seconds)}))


if __name__ == "__main__":
    main()
