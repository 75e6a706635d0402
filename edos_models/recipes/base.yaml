description: Six RoBERTa-base members, each answering all three tasks.
defaults:
  backbone: FacebookAI/roberta-base
  extra: [harmless, plain, vectors]
  learning_rate: 1e-4
  layer_decay: 0.85
  head_learning_rate: 1e-3
  warmup_steps: 0.08
  weight_decay: 0.01
  num_train_epochs: 4
  per_device_train_batch_size: 64
  negatives: 0.5
  freeze_embeddings: true
members:
  - {head: last_hidden, grid: {seed: [1, 2]}}
  - {head: concat_last_4, grid: {seed: [3, 4]}}
  - {head: weighted_layers, grid: {seed: [5, 6]}}
vote:
  voting: weighted
