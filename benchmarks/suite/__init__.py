import sys
from pathlib import Path

# asv imports this folder alone, and the workloads live beside it.
sys.path.append(str(Path(__file__).parents[2]))
