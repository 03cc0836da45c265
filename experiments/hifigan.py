"""HiFi-GAN. Its settings are in `jaxtts/recipes/hifigan.py`, and its losses in `vocoder.py` there.

python experiments/hifigan.py train DATA --out RUN --init generator_v2 --minutes 20
python experiments/hifigan.py evaluate RUN DATA --out DIR --ids a0001,a0002
"""

from jaxtts.cli import runner
from jaxtts.cli.experiment import evaluate_command, train_command
from jaxtts.recipes.hifigan import RECIPE

if __name__ == "__main__":
    runner.run([train_command(RECIPE), evaluate_command(RECIPE)], "hifigan.py")
