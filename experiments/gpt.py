"""GPT over mel codes. Its settings, losses and plots are in `jaxtts/recipes/gpt.py`.

python experiments/gpt.py stats DATA
python experiments/gpt.py augment DATA --teacher PARALLEL --dvae DVAE --minutes 10
python experiments/gpt.py train DATA --out RUN --minutes 60
python experiments/gpt.py evaluate RUN DATA --out DIR --ids a0001,a0002
python experiments/gpt.py generate RUN "Hello there." --dvae DVAE --out DIR --beams 4
"""

from jaxtts.cli import runner
from jaxtts.cli.coding import augment, generate, stats
from jaxtts.cli.experiment import evaluate_command, train_command
from jaxtts.recipes.gpt import RECIPE

if __name__ == "__main__":
    train, evaluate = train_command(RECIPE), evaluate_command(RECIPE)
    runner.run([stats, augment, train, evaluate, generate], "gpt.py")
