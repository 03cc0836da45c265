"""PyTorch checkpoints of IMS-Toucan, MelGAN and HiFi-GAN: to bundles, and back."""
