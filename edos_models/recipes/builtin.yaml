description: A small student that answers all three tasks, distilled from a finished run.
teacher: runs/base
transfer:
  spliced: 500000
defaults:
  backbone: sentence-transformers/all-MiniLM-L6-v2
  extra: [harmless, plain, vectors]
  learning_rate: 3e-4
  head_learning_rate: 1e-3
  warmup_steps: 0.04
  weight_decay: 0.01
  max_steps: 6000
  per_device_train_batch_size: 512
  attention_dropout: 0
  dropout: 0
vote:
  voting: weighted
