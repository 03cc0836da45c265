"""Non-Attentive Tacotron. Its settings, losses and plots are in `jaxtts/recipes/tacotron.py`.

python experiments/tacotron.py train DATA --out RUN --minutes 20
python experiments/tacotron.py evaluate RUN DATA --out DIR --ids a0001,a0002
python experiments/tacotron.py gta RUN DATA --out DIR
"""

from jaxtts.cli import runner
from jaxtts.cli.experiment import evaluate_command, gta_command, train_command
from jaxtts.recipes.tacotron import RECIPE

if __name__ == "__main__":
    commands = [train_command(RECIPE), evaluate_command(RECIPE), gta_command(RECIPE)]
    runner.run(commands, "tacotron.py")
