"""The duration model. Its settings, loss and plot are in `jaxtts/recipes/duration.py`.

python experiments/duration.py train DATA --out RUN
python experiments/duration.py evaluate RUN DATA --out DIR --split test
"""

from jaxtts.cli.experiment import evaluate_command, train_command
from jaxtts.cli.runner import run
from jaxtts.recipes.duration import RECIPE

if __name__ == "__main__":
    run([train_command(RECIPE), evaluate_command(RECIPE)], "duration.py")
