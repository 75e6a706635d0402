description: Two RoBERTa-large members and a ModernBERT-large, each answering all three tasks.
defaults:
  backbone: FacebookAI/roberta-large
  extra: [harmless, plain, vectors]
  learning_rate: 5e-5
  head_learning_rate: 3e-4
  warmup_steps: 0.08
  weight_decay: 0.01
  adam_beta2: 0.98
  num_train_epochs: 3
  negatives: 0.4
  attention_dropout: 0
  freeze_layers: 6
  save_steps: 200
members:
  # The `large` recipe, so that a run of it can grow into this one with --revote.
  - {head: last_hidden, seed: 1, layer_decay: 0.92}
  - head: concat_last_4
    seed: 2
    rank: 16
    layer_decay: 0.97
    learning_rate: 4e-5
    freeze_layers: 3
    negatives: 0.67
  - {backbone: answerdotai/ModernBERT-large, seed: 3, rank: 16, layer_decay: 0.97}
vote:
  voting: weighted
