"""The discrete VAE. Its settings, losses and plots are in `jaxtts/recipes/dvae.py`.

python experiments/dvae.py train DATA --out RUN --minutes 15
python experiments/dvae.py evaluate RUN DATA --out DIR --ids a0001,a0002
python experiments/dvae.py encode RUN DATA --out CODES
python experiments/dvae.py decode RUN CODES/a0001.npy --out MELS
"""

from jaxtts.cli import runner
from jaxtts.cli.coding import decode, encode
from jaxtts.cli.experiment import evaluate_command, train_command
from jaxtts.recipes.dvae import RECIPE

if __name__ == "__main__":
    runner.run([train_command(RECIPE), evaluate_command(RECIPE), encode, decode], "dvae.py")
