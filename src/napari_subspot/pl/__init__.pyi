from ._spatial import spatial as spatial
from .views import View as View
