"""The tools' messages are written for scripts. This says them for someone with a mouse."""

import re

from ..pl.names import plain_name

_STEPS = {
    "pp.quality": "Open Quality",
    "pp.denoise": "Press Denoise in the Denoise dock",
    "pp.reduce": "Press Run in the Clusters dock",
    "tl.cluster": "Press Run in the Clusters dock",
    "tl.annotate": "Press Run in the Clusters dock",
    "tl.enhance": "Press Enhance in the Enhance dock",
    "tl.programs": "Press Run in the Programs dock",
    "tl.nmf": "Press Run in the Programs dock",
    "tl.diffusion_map": "Press Run in the Embedding dock",
    "tl.pseudotime": "Choose a start in the Embedding dock",
    "tl.joint_embedding": "Press Embed in the Embedding dock",
    "tl.transfer_labels": "Transfer the labels in the Embedding dock",
}
_PHRASES = {
    "key 'spatial_cluster' is not a column of obs.": "There are no clusters yet.",
    " in obs['spatial_cluster']": "",
    "the raw matrix (raw_feature_bc_matrix, with raw=True)": "a Space Ranger folder that has raw_feature_bc_matrix.h5",
    "choose the model 'cellsweep'": "choose the model cellsweep under More settings",
    "force it (force=True, or --force)": "tick Force",
    "Enhance first, and pass the result as subspots.": "Press Enhance in the Enhance dock first.",
    "removed=True needs the layer that ss.pp.denoise made.": "Press Denoise in the Denoise dock first.",
    "obs['program_labels'] labels no spot.": "No spot is painted.",
    "leave labels_key out": "set Labels to None",
}


def for_the_mouse(message: str) -> str:
    for scripted, plain in _PHRASES.items():
        message = message.replace(scripted, plain)
    message = re.sub(r"Run ss\.(\w+\.\w+)", lambda call: _STEPS.get(call[1], call[0]), message)
    return re.sub(r"'(\w+)'(?= is stale| has changed)", lambda key: f"“{plain_name(key[1])}”", message)
