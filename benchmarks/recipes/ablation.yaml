description: Task B on a small backbone, changing one thing at a time. benchmarks/ablation.py reads the run.
defaults:
  backbone: sentence-transformers/all-MiniLM-L6-v2
  task: b
  learning_rate: 1e-4
  head_learning_rate: 1e-3
  warmup_steps: 0.06
  num_train_epochs: 4
  per_device_train_batch_size: 64
  calibrate: false
  grid: {seed: [1, 2, 3]}
members:
  - grid: {head: [last_hidden, concat_last_4, bi_lstm, weighted_layers]}
  - {loss: bce}
  - {loss: focal}
  - {class_weights: true}
  - {loss: focal, class_weights: true}
  - {sampler: inverse_frequency}
  - {normaliser: paper}
  - {folds: 5, grid: {fold: [0, 1, 2, 3, 4]}}
