"""Ten thousand series, and how time and memory grow with series, rows and lags."""
import lasso
import series
from harness import race, usage

SAMPLED = 40  # equations that scikit-learn is timed on
GROWTH = ((100, 500, 1), (1000, 500, 1), (3000, 500, 1), (100, 5000, 1), (100, 50_000, 1), (100, 500_000, 1),
          (100, 5000, 4), (100, 5000, 16))


def fit(count, rows, lags):
    """Returns the data, and the seconds and peak memory of a tuned sparse fit with its forecast."""
    rng = series.generator(count, rows, lags)
    values = series.draw(rng, series.sparse_truth(rng, count, lags), rows)
    return values, *usage("forecast", series.saved(values), "--structure", "sparse", "--lags", lags, "-o", "forecast.csv")


def measure():
    values, seconds, peak = fit(10_000, 500, 1)
    x, y = series.regression(values, 1)
    # Two samples separate the cost of an equation from that of setting up, which is paid once.
    small, large = (race(lambda: lasso.tuned(x, y[:, :count], gram=False), rounds=1)[0] for count in (SAMPLED, 2 * SAMPLED))
    theirs = small + (large - small) * (y.shape[1] - SAMPLED) / SAMPLED
    yield {"case": "10,000 series × 500 rows", "varfit (s)": seconds, "peak (MB)": peak,
           f"scikit-learn, from {2 * SAMPLED} equations (s)": theirs, "speed-up": theirs / seconds}
    for count, rows, lags in GROWTH:
        values, seconds, peak = fit(count, rows, lags)
        width = count * lags
        yield {"series": count, "rows": rows, "lags": lags, "time (s)": seconds, "peak (MB)": peak, "the data (MB)": values.nbytes / 1e6,
               "one pass (GFLOP)": 2 * rows * width * count / 1e9}
