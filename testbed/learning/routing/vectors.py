"""A profile may have a dense vector beside its terms. The terms are fitted without it, so they also serve alone."""

from dataclasses import replace

import numpy as np

from testbed.errors import notes
from testbed.learning.routing.profiles import Profile, Profiles
from testbed.machine.world import world


def stack_vectors(vectors: list[list[float] | None], dimensions: int) -> np.ndarray:
    """Return a row for each vector, with zeros for one that is absent."""
    return np.array([vector or [0.0] * dimensions for vector in vectors], np.float32).reshape(-1, dimensions)


def drop_vectors(profiles: Profiles, reason: str) -> Profiles:
    """Return the profiles with their terms alone, and with the thresholds that were set for that."""
    if world().rank == 0:
        notes.warning(
            f"The terms of {profiles.origin} are used alone: training had {profiles.embedding}, but {reason}."
        )
    topics = {
        topic: Profile(one.terms, one.threshold_without_vector if one.vector else one.threshold, one.about)
        for topic, one in profiles.items()
    }
    return replace(profiles, topics=topics, embedding=None)
