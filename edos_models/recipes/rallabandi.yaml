description: >
  Rallabandi, Singhal and Seth (2023): three DeBERTa-v3 runs for task A, and five folds each of RoBERTa and
  DeBERTa-v3 for tasks B and C.
defaults:
  backbone: microsoft/deberta-v3-base
  window: 500
  per_device_train_batch_size: 6
  learning_rate: 2e-5
  num_train_epochs: 4
  # One cycle: up for half of training, then down.
  warmup_steps: 0.5
  # One fold of five is held out, which for task A is the paper's 80/20 split.
  folds: 5
  calibrate: false
members:
  - {task: a, num_train_epochs: 6}
  - {task: a, num_train_epochs: 6, loss: focal}
  - {task: a, learning_rate: 4e-5, loss: focal}
  # The paper tried --loss focal and --class_weights here, and kept neither.
  - grid:
      task: [b, c]
      backbone: [FacebookAI/roberta-base, microsoft/deberta-v3-base]
      fold: [0, 1, 2, 3, 4]
vote:
  # For the paper's other ensemble, state `voting: weighted` and `search_weights: true`: see docs/papers.md.
  voting: majority
  # "The best-performing models": the paper gives no number.
  top_k: 7
