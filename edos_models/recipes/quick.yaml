description: The four heads on a small backbone. Each member answers all three tasks.
defaults:
  backbone: sentence-transformers/all-MiniLM-L6-v2
  learning_rate: 1.5e-4
  head_learning_rate: 1e-3
  warmup_steps: 0.06
  weight_decay: 0.01
  num_train_epochs: 5
  negatives: 0.5
  patience: 2
  attention_dropout: 0
  freeze_embeddings: true
members:
  - {head: last_hidden, seed: 1}
  - {head: concat_last_4, seed: 2}
  - {head: bi_lstm, seed: 3}
  - {head: weighted_layers, seed: 4}
vote:
  voting: weighted
