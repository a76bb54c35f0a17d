import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from kgpath.numerics.arrays import highest, stable_hash, stable_hashes


@given(st.lists(st.sampled_from([-np.inf, -1.5, 0.0, 0.25, 3.0]), max_size=200), st.integers(1, 12))
def test_highest_takes_what_a_stable_sort_puts_first(scores, count):
    expected = sorted(range(len(scores)), key=lambda position: -scores[position])[:count]
    assert highest(np.array(scores, np.float32), count).tolist() == expected


def test_many_names_hash_as_one_does():
    names = ["a", "Zoë", "", "\ud800"]
    assert stable_hashes(3, names).tolist() == [stable_hash(3, name) for name in names]
