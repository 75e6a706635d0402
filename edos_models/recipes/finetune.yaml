description: The built-in model, fine-tuned on other labels.
defaults:
  backbone: builtin
  learning_rate: 3e-5
  warmup_steps: 0.1
  weight_decay: 0.01
  num_train_epochs: 3
  per_device_train_batch_size: 16
  window: 64
  patience: 2
  freeze_embeddings: true
vote:
  voting: weighted
