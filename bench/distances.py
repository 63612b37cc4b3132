"""How much of the distance error on PETS is the labels' own: two unrelated detectors against them, and each other.

    python bench/distances.py OUR_OUT PEER_OUT

Both folders hold tracks/pets09-s2l1.txt, from `wideberth watch --tracks` and from the peer.
"""

import sys
from itertools import combinations
from pathlib import Path

import numpy as np
from footage import SEQUENCES, VIDEO, reference_scorer
from scipy.stats import spearmanr

PETS = SEQUENCES[0]
NEAR_M = 3.0
"""The reference scorer judges pairs up to this far apart."""


def matched(truth: np.ndarray, tracks: np.ndarray) -> np.ndarray:
    """For each truth row, the track's row that the reference scorer pairs it with; NaN where there is none."""
    scorer, rows = reference_scorer(), np.full(truth.shape, np.nan)
    for frame in np.unique(truth[:, 0]):
        real, found = np.flatnonzero(truth[:, 0] == frame), tracks[tracks[:, 0] == frame]
        iou = scorer.overlaps(truth[real], found)
        for row, column in scorer.pair_up(iou * (iou >= 0.5)):
            rows[real[row]] = found[column]
    return rows


def main() -> None:
    scorer = reference_scorer()
    truth = scorer.read_rows(VIDEO / PETS / "gt.txt")
    truth = truth[truth[:, 6] > 0]
    ours, peer = (matched(truth, scorer.read_rows(Path(out, "tracks", f"{PETS}.txt"))) for out in sys.argv[1:3])
    frames = (np.flatnonzero(truth[:, 0] == frame) for frame in np.unique(truth[:, 0]))
    first, second = np.array([pair for rows in frames for pair in combinations(rows, 2)]).T
    gaps_m = np.array([np.hypot(*(r[first, 7:9] - r[second, 7:9]).T) for r in (truth, ours, peer, (ours + peer) / 2)])
    gaps_m = gaps_m[:, gaps_m[0] < NEAR_M]
    print("pairs in the truth, ours and the peer's:", *np.isfinite(gaps_m[:3]).sum(1))
    true_m, our_m, peer_m, mean_m = gaps_m[:, np.isfinite(gaps_m[3])]
    errors_m = {
        "ours against the labels": our_m - true_m,
        "the peer against the labels": peer_m - true_m,
        "the mean of both against the labels": mean_m - true_m,
        "ours against the peer": our_m - peer_m,
    }
    for name, error_m in errors_m.items():
        print(f"median on the pairs that both found, {name}: {np.median(np.abs(error_m)):.3f} m")
    both = np.isfinite(ours[:, 0] + peer[:, 0])
    misses_px = [(scorer.feet(rows) - scorer.feet(truth))[both].T for rows in (ours, peer)]
    for axis, our_px, peer_px in zip("xy", *misses_px, strict=True):
        print(f"rank correlation of the two's foot errors in {axis}: {spearmanr(our_px, peer_px)[0]:.2f}")


if __name__ == "__main__":
    main()
