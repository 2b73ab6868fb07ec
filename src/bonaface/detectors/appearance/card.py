"""What the cards of appearance models have in common."""

from bonaface.models.card import ModelCard


class AppearanceCard(ModelCard):
    tested_on: str = "simulated prints, screens, cut-outs and paper masks"
    """The kinds of attack, as results state them."""
