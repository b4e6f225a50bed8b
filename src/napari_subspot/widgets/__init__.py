"""The docks: thin views of the workspace."""
