description: A small student that answers all three tasks, distilled from a finished run.
teacher: runs/large
transfer:
  spliced: 20000
defaults:
  backbone: sentence-transformers/all-MiniLM-L6-v2
  extra: [harmless, plain, vectors]
  learning_rate: 2e-4
  head_learning_rate: 1e-3
  warmup_steps: 0.05
  weight_decay: 0.01
  num_train_epochs: 3
  per_device_train_batch_size: 64
  negatives: 0.6
  attention_dropout: 0
vote:
  voting: weighted
