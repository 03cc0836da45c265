"""IMS-Toucan's CTC aligner. Its settings, losses and plots are in `jaxtts/recipes/aligner.py`.

python experiments/aligner.py train DATA --out RUN
python experiments/aligner.py evaluate RUN DATA --out DIR --limit 5
python experiments/aligner.py align DATA --model RUN --out TEXTGRIDS
"""

from jaxtts.cli.aligning import align
from jaxtts.cli.experiment import evaluate_command, train_command
from jaxtts.cli.runner import run
from jaxtts.recipes.aligner import RECIPE

if __name__ == "__main__":
    run([train_command(RECIPE), evaluate_command(RECIPE), align], "aligner.py")
