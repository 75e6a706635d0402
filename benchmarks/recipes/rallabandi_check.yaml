description: The RoBERTa-base rows of Table 6 in Rallabandi et al. (2023).
defaults:
  backbone: FacebookAI/roberta-base
  window: 500
  per_device_train_batch_size: 6
  learning_rate: 2e-5
  num_train_epochs: 4
  warmup_steps: 0.5
  folds: 5
  calibrate: false
members:
  - grid: {task: [b, c]}
