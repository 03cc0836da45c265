"""The parallel acoustic model. Its settings, losses and plots are in `jaxtts/recipes/parallel.py`.

python experiments/parallel.py train DATA --out RUN --minutes 10
python experiments/parallel.py evaluate RUN DATA --out DIR --ids a0001,a0002
python experiments/parallel.py gta RUN DATA --out DIR
"""

from jaxtts.cli import runner
from jaxtts.cli.experiment import evaluate_command, gta_command, train_command
from jaxtts.recipes.parallel import RECIPE

if __name__ == "__main__":
    commands = [train_command(RECIPE), evaluate_command(RECIPE), gta_command(RECIPE)]
    runner.run(commands, "parallel.py")
