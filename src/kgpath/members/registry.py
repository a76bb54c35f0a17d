"""kgpath's own members. To add one, give its class a `declaration`, and list it here."""

from kgpath.members.embedding import ComplEx, TransE
from kgpath.members.flow.ensemble import FlowEnsemble
from kgpath.members.flow.predictor import AttentionFlow
from kgpath.members.interface import Predictor
from kgpath.members.linear.reasoner import LinearReasoner
from kgpath.members.numbers import Numbers
from kgpath.members.text.predictor import Text
from kgpath.members.types import Types

MEMBERS: tuple[type[Predictor], ...] = (
    LinearReasoner,
    AttentionFlow,
    FlowEnsemble,
    ComplEx,
    TransE,
    Text,
    Numbers,
    Types,
)
"""In the order of their rows and parts. Every command imports them, so each imports torch only inside `fit`."""
