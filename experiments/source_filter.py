"""The learned source-filter vocoder. Its settings and losses are in `recipes/source_filter.py`.

python experiments/source_filter.py train DATA --out RUN --minutes 20
python experiments/source_filter.py evaluate RUN DATA --out DIR --ids a0001,a0002
python experiments/source_filter.py pack RUN --out BUNDLE
"""

from jaxtts.cli import runner
from jaxtts.cli.experiment import evaluate_command, pack, train_command
from jaxtts.recipes.source_filter import RECIPE

if __name__ == "__main__":
    runner.run([train_command(RECIPE), evaluate_command(RECIPE), pack], "source_filter.py")
