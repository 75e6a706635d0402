description: Three RoBERTa-large members, each answering all three tasks. The first is the `large` recipe.
defaults:
  backbone: FacebookAI/roberta-large
  extra: [harmless, plain, vectors]
  learning_rate: 5e-5
  layer_decay: 0.92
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
  - {head: last_hidden, seed: 1}
  - {head: concat_last_4, seed: 2, num_train_epochs: 4, negatives: 0.5, freeze_layers: 0, freeze_embeddings: true}
  - {head: weighted_layers, seed: 3, num_train_epochs: 4, negatives: 0.5, freeze_layers: 0, freeze_embeddings: true}
vote:
  voting: weighted
