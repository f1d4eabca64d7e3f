"""A run is a list of stages. These are the built-in ones, and the two classes from which users derive their own.

No stage finds more results than the later ones look at, so `Retrieve` has no depth of its own. Without a `Cut`, a run
has 1,000 results a topic, or all of them if they come from `StoredRun` or from a search after `Rerank`.

An option that is given beside the list replaces that field in every stage that has it, and "none" takes the stage out.
A stage may also be written as "threshold:score=5" or as {"stage": "retrieve", "model": "bm25:k1=0.9"}.

>>> index.run(topics, stages=[Retrieve("bm25"), Feedback("rm3"), Retrieve("dph"), Rescore(mine, depth=50)])
"""

from testbed.pipeline.custom import QueryStage, RankingStage
from testbed.pipeline.stages.blend import Blend
from testbed.pipeline.stages.boost import Boost
from testbed.pipeline.stages.cluster_search import ClusterSearch
from testbed.pipeline.stages.cut import Cut
from testbed.pipeline.stages.dense import Dense
from testbed.pipeline.stages.exclude import Exclude
from testbed.pipeline.stages.feedback import Feedback
from testbed.pipeline.stages.fuse import Fuse
from testbed.pipeline.stages.parse import Parse
from testbed.pipeline.stages.phrases import Phrases
from testbed.pipeline.stages.rerank import Rerank
from testbed.pipeline.stages.rescore import Rescore
from testbed.pipeline.stages.retrieve import Retrieve
from testbed.pipeline.stages.smooth import Smooth
from testbed.pipeline.stages.stored_run import StoredRun
from testbed.pipeline.stages.thesaurus_expansion import ThesaurusExpansion
from testbed.pipeline.stages.threshold import Threshold

__all__ = [
    "Blend",
    "Boost",
    "ClusterSearch",
    "Cut",
    "Dense",
    "Exclude",
    "Feedback",
    "Fuse",
    "Parse",
    "Phrases",
    "QueryStage",
    "RankingStage",
    "Rerank",
    "Rescore",
    "Retrieve",
    "Smooth",
    "StoredRun",
    "ThesaurusExpansion",
    "Threshold",
]
