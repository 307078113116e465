"""What an ensemble is made of."""

from ensemble_cli.model.members.member import Member
from ensemble_cli.model.members.network import Network

__all__ = ["MEMBERS", "Member"]

MEMBERS: dict[str, type[Member]] = {Network.tag: Network}
