# Each .pxi file has its stub beside it.
from .adjacency import *  # noqa: F403
from .density import *  # noqa: F403
from .distance import *  # noqa: F403
from .hierarchy import *  # noqa: F403
from .job import *  # noqa: F403
from .kmeans import *  # noqa: F403
from .medoids import *  # noqa: F403
from .neighbors import *  # noqa: F403
from .tree import *  # noqa: F403
from .validity import *  # noqa: F403

__version__: str
