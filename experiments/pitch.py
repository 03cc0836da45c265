"""The pitch extractor. Its settings, losses and plots are in `jaxtts/recipes/pitch.py`.

python experiments/pitch.py train DATA --out RUN --steps 5000
python experiments/pitch.py evaluate RUN DATA --out DIR --ids a0001,a0002
"""

from jaxtts.cli import runner
from jaxtts.cli.experiment import evaluate_command, train_command
from jaxtts.recipes.pitch import RECIPE

if __name__ == "__main__":
    runner.run([train_command(RECIPE), evaluate_command(RECIPE)], "pitch.py")
