"""Telling whether the data's own split keeps linked pairs out of its validation facts."""

import pytest
from helpers import write_splits

import kgpath
from kgpath.embeddings.settings import EmbeddingSettings
from kgpath.members.flow.linked_pairs import linked_log_ratio
from kgpath.members.training_data import TrainingData


@pytest.mark.parametrize(("linked", "is_kept_apart"), [(2, False), (150, True)])
def test_finding_no_linked_pair_counts_only_where_many_were_expected(tmp_path, linked, is_kept_apart):
    jobs = [(f"p{person}", "worksFor", f"firm{person % 20}") for person in range(300)]
    leaders = [(person, "leads", firm) for person, _, firm in jobs[:linked]]
    write_splits(tmp_path, train=jobs[:260] + leaders, valid=jobs[260:], test=[("p0", "leads", "firm1")])
    data = TrainingData.of(kgpath.load(tmp_path), EmbeddingSettings(), 0, "cpu")
    assert (linked_log_ratio(data) < 0) == is_kept_apart
