"""From pictures and a recipe to a weights folder."""
