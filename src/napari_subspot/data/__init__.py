"""What the tools take from an AnnData, and how they record their results in it."""
