"""Forms of the layers that are quicker on a CPU. A reader of the models can ignore them."""
