"""MelGAN. Its settings are in `jaxtts/recipes/melgan.py`, and its losses in `vocoder.py` there.

python experiments/melgan.py train DATA --out RUN --minutes 30
python experiments/melgan.py evaluate RUN DATA --out DIR --ids a0001,a0002
"""

from jaxtts.cli import runner
from jaxtts.cli.experiment import evaluate_command, train_command
from jaxtts.recipes.melgan import RECIPE

if __name__ == "__main__":
    runner.run([train_command(RECIPE), evaluate_command(RECIPE)], "melgan.py")
