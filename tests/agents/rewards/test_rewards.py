import numpy as np
import pytest
import torch
from helpers import QUICK, graph_of
from torch.nn.functional import cosine_similarity

from kgpath.agents.rewards.demonstrations import Demonstrations, DemonstrationSettings
from kgpath.agents.rewards.divine import Divine, DivineSettings, pack
from kgpath.agents.rewards.handmade import Quality, QualitySettings, ShapedMiss
from kgpath.agents.walk.edge_table import EdgeTable
from kgpath.agents.walk.interface import Context, Rollout
from kgpath.agents.walk.paths import NO_STEP, Paths
from kgpath.agents.walk.rollout import roll_out
from kgpath.config.resolution import resolve
from kgpath.embeddings.cache import cached_embedding
from kgpath.embeddings.embedding import Embedding
from kgpath.io.sample import PLANTED
from kgpath.support.errors import NoPathError
from kgpath.training.walker import Walker


@pytest.fixture(scope="module")
def walker(sample):
    config, relation = resolve(QUICK), sample.relations.find("worksFor")
    facts = sample.train[sample.train[:, 1] == relation]
    graph = sample.task(relation).graph
    return Walker(config, graph, facts, lambda name: cached_embedding(name, sample, config.embedding_settings, "cpu"))


@torch.no_grad()
def random_walks(walker, queries=100):
    chosen = walker.context.queries[torch.randperm(len(walker.context.queries))[:queries]]
    return roll_out(walker.agent(), walker.environment, chosen, 10)[0]


@pytest.fixture(scope="module")
def divine(walker):
    torch.manual_seed(0)
    reward = Divine(walker.context, DivineSettings(hidden=128))
    for _ in range(60):
        rollout = random_walks(walker, 20)
        for _ in range(10):
            reward.learn(rollout)
    return reward.requires_grad_(False)


def test_successes_beat_failures_which_beat_invalid_actions(walker):
    torch.manual_seed(0)
    quality, shaped = Quality(walker.context, QualitySettings()), ShapedMiss(walker.context, None)
    quality.learn(random_walks(walker))
    rollout = random_walks(walker)
    credit = (quality(rollout) + shaped(rollout))[:, 0]
    won, lost = credit[rollout.success], credit[~rollout.success]
    assert won.min() > 0 > lost.max() > lost.min() > -1


def test_quality_follows_its_formula(walker):
    torch.manual_seed(0)
    quality, earlier, rollout = Quality(walker.context, QualitySettings()), random_walks(walker), random_walks(walker)
    quality.learn(earlier)

    def vectors(batch):
        return [quality.vectors[row[row != NO_STEP]].sum(0) for row in batch.paths.edge_types[batch.success]]

    found = torch.stack(vectors(earlier))
    diversity = torch.stack([-cosine_similarity(path[None], found).mean() for path in vectors(rollout)])
    expected = 0.1 + 0.8 / rollout.walks.lengths[rollout.success] + 0.1 * diversity
    torch.testing.assert_close(quality(rollout)[rollout.success, 0], expected)


def test_demonstrations_include_the_short_planted_rules(sample, divine):
    top = [
        sample.graph.path_name(path)
        for path, _ in divine.demonstrations(2 * sample.relations.find("worksFor")).most_common(5)
    ]
    assert {" -> ".join(path) for path in PLANTED[:2]} <= set(top)


def test_the_discriminator_prefers_demonstrations_to_other_paths_and_to_noise(walker, divine):
    torch.manual_seed(1)
    rollout = random_walks(walker)
    expert = divine.critic(divine.sampler.packages(rollout.queries, 5, "dynamic"))
    others = divine.critic(rollout.paths.vectors(divine.vectors)[pack(rollout, 5).members])
    assert (expert[:, None] > others).float().mean() > 0.9
    assert (expert[:, None] > divine.critic(divine.noise(200))).float().mean() > 0.9


def test_divines_reward_varies_and_is_zero_for_failed_walks(walker, divine):
    torch.manual_seed(2)
    rollout = random_walks(walker)
    credit = divine(rollout)
    assert not credit[~rollout.success].any()
    won = credit[rollout.success, 0]
    assert won.min() >= 0
    assert (won > 0).float().mean() > 0.5
    assert won.std() > 0.1 * won.mean()


def test_packages_hold_one_querys_walks_of_one_kind():
    success = torch.tensor([1, 0, 1, 1, 1, 0, 0, 0, 0, 1], dtype=torch.bool)
    packing = pack(Rollout(None, torch.arange(10) // 5, None, None, success), 3)
    assert packing.members.tolist() == [[1, 1, 1], [0, 2, 3], [4, 4, 4], [5, 6, 7], [8, 8, 8], [9, 9, 9]]
    assert packing.package.tolist() == [1, 0, 1, 1, 2, 3, 3, 3, 4, 5]


def toy_sampler(counts):
    """Relation k joins `counts[k]` pairs of relation 0. Relations 2 and 4 point the same way."""
    joined = [k for k, count in counts.items() for _ in range(count)]
    facts = [(2 * i, r, 2 * i + 1) for i, k in enumerate(joined) for r in {0, k}]
    graph = graph_of(facts, entities=100, relations=5)
    vectors = np.repeat([[0, 0, 1], [1, 0, 0], [0, 1, 0], [-1, 0, 0], [0.1, 1, 0]], 2, axis=0).astype(np.float32)
    transe = Embedding("transe", None, {"relation_representations.0._embeddings.weight": vectors}, 0)
    queries = torch.tensor([fact for fact in facts if fact[1] == 0])
    return Demonstrations(Context(EdgeTable.of(graph), queries, lambda _: transe, 3, 0), DemonstrationSettings())


@pytest.mark.parametrize(
    ("sampling", "head", "size", "expected"),
    [
        ("static", 10, 3, [0, 1, 2]),
        ("frequency", 10, 3, [1, 0, 2]),  # the head has relation 2 alone (equation 7)
        ("dynamic", 10, 3, [1, 3, 0]),  # relation 4 is the most like it (equation 8)
        ("dynamic", 99, 3, [0, 1, 2]),  # a head with no edges
        ("static", 10, 6, [0, 1, 2, 3, 0, 1]),  # fewer than N demonstrations
    ],
)
def test_picking_demonstrations(sampling, head, size, expected):
    sampler = toy_sampler({1: 5, 2: 4, 3: 3, 4: 2})
    assert sampler.counts[0] == {(2,): 5, (4,): 4, (6,): 3, (8,): 2}
    assert sampler.pick(torch.tensor([[head, 0, head + 1]]), size, sampling).tolist() == [expected]


def test_no_demonstration_is_a_clear_error():
    with pytest.raises(NoPathError, match="nothing to imitate"):
        toy_sampler({0: 5})


def test_a_path_vector_skips_stays():
    paths = Paths(None, torch.tensor([[1, NO_STEP, 2], [NO_STEP] * 3]))
    assert paths.vectors(torch.tensor([[1.0], [10], [100]])).tolist() == [[110], [0]]
