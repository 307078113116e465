"""What an ensemble is made of."""

from ensemble_cli.model.members.linked import Linked
from ensemble_cli.model.members.member import Member, restored
from ensemble_cli.model.members.network import Network
from ensemble_cli.model.members.radial_basis import RadialBasis
from ensemble_cli.model.members.trees import Trees

__all__ = ["Linked", "Member", "Network", "RadialBasis", "Trees", "restored"]
